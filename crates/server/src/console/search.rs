//! Finds a case by words of its id and title, in any order, whatever their accents and letter case.

use credence_core::text::folded;
use unicode_normalization::UnicodeNormalization;

pub struct Words(Vec<String>);

impl Words {
    /// None if there are none.
    pub fn of(typed: &str) -> Option<Self> {
        let words =
            Vec::from_iter(bare(typed).split([' ', ',', ';', '、']).filter(|it| !it.is_empty()).map(Into::into));
        (!words.is_empty()).then_some(Self(words))
    }

    pub fn are_all_in(&self, text: &str) -> bool {
        let text = bare(text);
        self.0.iter().all(|word| text.contains(word))
    }
}

fn bare(text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    for c in folded(&text.nfkd().collect::<String>()).chars() {
        match c {
            // Accents, the vowel marks of Hebrew and Arabic, and what cannot be seen. Other scripts need their marks.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5bf}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' => {}
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}' => {}
            // Unicode does not take these letters apart.
            'ø' => bare.push('o'),
            'ł' => bare.push('l'),
            'đ' | 'ð' => bare.push('d'),
            'æ' => bare.push_str("ae"),
            'œ' => bare.push_str("oe"),
            '’' => bare.push('\''),
            _ => bare.push(if c.is_whitespace() { ' ' } else { c }),
        }
    }
    bare
}
