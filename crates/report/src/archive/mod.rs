//! An archive's report: the words for what was checked, and the index of its cases.

mod card;
mod index;
mod words;

pub use card::Card;
pub use index::{Catalogue, INDEX, Index, is_page};
pub use words::Checked;
