//! Threads that stand for the processes of a cluster.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex};

use clboost_core::Result;
use clboost_core::train::{Peers, Turn};

struct Worker {
    rank: usize,
    cluster: Arc<Cluster>,
}

struct Cluster {
    turns: Vec<Turn>,
    barrier: Barrier,
    messages: Vec<Mutex<Vec<u8>>>,
    bytes_sent: AtomicUsize,
}

impl Peers for Worker {
    fn count(&self) -> usize {
        self.cluster.messages.len()
    }

    fn rank(&self) -> usize {
        self.rank
    }

    fn turns(&self) -> &[Turn] {
        &self.cluster.turns
    }

    fn sum(&self, values: &mut [i64]) -> Result<()> {
        let messages = self.gather(bytemuck::cast_slice(values).to_vec())?;
        values.fill(0);
        for message in messages {
            let terms: Vec<i64> = bytemuck::pod_collect_to_vec(&message);
            values.iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.wrapping_add(term));
        }
        Ok(())
    }

    fn gather(&self, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let Cluster { barrier, messages, bytes_sent, .. } = &*self.cluster;
        bytes_sent.fetch_add(message.len(), Ordering::Relaxed);
        *messages[self.rank].lock().unwrap() = message;
        barrier.wait();
        let all = messages.iter().map(|message| message.lock().unwrap().clone()).collect();
        barrier.wait();
        Ok(all)
    }
}

/// What `work` returns on each of `count` workers, and the bytes that they sent in all.
pub fn on_workers<T: Send>(count: usize, work: impl Fn(&Arc<dyn Peers>) -> T + Sync) -> (Vec<T>, usize) {
    taking_turns(count, &[], work)
}

/// [`on_workers`], whose rows lie in this order.
pub fn taking_turns<T: Send>(
    count: usize,
    turns: &[Turn],
    work: impl Fn(&Arc<dyn Peers>) -> T + Sync,
) -> (Vec<T>, usize) {
    let messages = (0..count).map(|_| Mutex::default()).collect();
    let cluster = Arc::new(Cluster {
        turns: turns.to_vec(),
        barrier: Barrier::new(count),
        messages,
        bytes_sent: 0.into(),
    });
    let results = std::thread::scope(|scope| {
        let spawn = |rank| {
            let (work, peers) =
                (&work, Arc::new(Worker { rank, cluster: cluster.clone() }) as Arc<dyn Peers>);
            scope.spawn(move || work(&peers))
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    (results, cluster.bytes_sent.load(Ordering::Relaxed))
}
