//! How much of the machine's memory training may plan with.

use clboost_core::backend::Room;
use clboost_core::memory;

/// Half is left to the caller's own data and to the rest of the machine.
pub fn room() -> Room {
    let available = memory::limit() / 2;
    // Rows are also kept column by column. Only large nodes keep their histograms, so few are ever held.
    Room { available, largest: available, copies: [2, 3], search: 0, histograms: available / 4 }
}
