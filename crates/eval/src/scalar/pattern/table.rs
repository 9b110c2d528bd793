//! A small lazy DFA, worked out whole. Any thread reads it with no lock, and a byte costs one lookup and no branch.

use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;

const MOST_STATES: usize = 128;
/// These two lead only to themselves.
const FAILED: usize = 0;
const MATCHED: usize = 1;
const START: usize = 2;

pub struct Table {
    /// Bytes that no state tells apart have one class.
    classes: [u8; 256],
    /// A row for each state, with a cell for each class and a last for the end. A state is its row's offset.
    next: Vec<u16>,
    width: usize,
}

impl Table {
    /// `None` if there are too many states.
    pub fn of(dfa: &DFA) -> Option<Table> {
        let (mut cache, classes) = (dfa.create_cache(), dfa.byte_classes());
        let width = classes.alphabet_len();
        let mut states = vec![dfa.start_state_forward(&mut cache, &Input::new("")).ok()?];
        let mut rows = [vec![FAILED; width], vec![MATCHED; width]].concat();
        while let Some(&state) = states.get(rows.len() / width - START) {
            for unit in classes.representatives(..) {
                let next = match unit.as_u8() {
                    Some(byte) => dfa.next_state(&mut cache, state, byte).ok()?,
                    None => dfa.next_eoi_state(&mut cache, state).ok()?,
                };
                rows.push(match states.iter().position(|known| *known == next) {
                    _ if next.is_match() => MATCHED,
                    _ if next.is_dead() || unit.is_eoi() => FAILED,
                    Some(index) => START + index,
                    None => {
                        states.push(next);
                        START + states.len() - 1
                    }
                });
                // Clearing the cache gives the states other names.
                if states.len() > MOST_STATES || cache.clear_count() > 0 {
                    return None;
                }
            }
        }
        Some(Table {
            classes: std::array::from_fn(|byte| classes.get(byte as u8)),
            next: rows.iter().map(|state| u16::try_from(state * width).ok()).collect::<Option<_>>()?,
            width,
        })
    }

    #[inline(never)]
    pub fn is_match(&self, text: &str) -> bool {
        let start = START * self.width;
        let mut state = start;
        for chunk in text.as_bytes().chunks(64) {
            for byte in chunk {
                state = self.next[state.wrapping_add(self.classes[usize::from(*byte)].into())].into();
            }
            if state < start {
                break;
            }
        }
        usize::from(self.next[state + self.width - 1]) == MATCHED * self.width
    }
}
