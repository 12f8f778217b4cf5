//! Checking an area's cases against their fixtures, and writing the current version's.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use feedforward::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::common::{assert_refused, fixture, scratch};

const CURRENT: u32 = 2;

pub trait Saved: Serialize + DeserializeOwned + PartialEq + Debug + Clone {}
impl<V: Serialize + DeserializeOwned + PartialEq + Debug + Clone> Saved for V {}

/// A type's `save` and `load`.
pub type Calls<V> = (fn(&V, &Path) -> Result<()>, fn(&Path) -> Result<V>);

pub struct Frozen {
    area: &'static str,
    /// The fields of each line that no case has claimed yet, by version and name.
    lines: BTreeMap<(u32, String), Vec<String>>,
    /// The current version's new lines, if they are being written.
    written: Option<String>,
}

impl Frozen {
    pub fn open(area: &'static str) -> Self {
        Self::open_since(1, area)
    }

    /// For an area that version `first` brought.
    pub fn open_since(first: u32, area: &'static str) -> Self {
        let written = std::env::var_os("FEEDFORWARD_FREEZE").map(|_| String::new());
        let mut frozen = Self { area, lines: BTreeMap::new(), written };
        for version in first..=CURRENT - u32::from(frozen.written.is_some()) {
            for line in std::fs::read_to_string(frozen.path(version, "tsv")).unwrap().lines() {
                let mut fields = line.split('\t').map(String::from);
                frozen.lines.insert((version, fields.next().unwrap()), fields.collect());
            }
        }
        frozen
    }

    /// Settings or plain data, which read back equal to `value`.
    pub fn equal<V: Saved>(&mut self, name: &str, value: V) {
        let same = |read: V| {
            assert_eq!(read, value, "{name}");
            Ok(Vec::new())
        };
        self.case(name, || Ok(value.clone()), same);
    }

    /// A value that gives `numbers` when it is used. `make` is called only to write the fixture.
    pub fn case<V: Saved>(
        &mut self,
        name: &str,
        make: impl FnOnce() -> Result<V>,
        numbers: impl Fn(V) -> Result<Vec<f64>>,
    ) {
        if let Some(written) = &mut self.written {
            let value = make().unwrap();
            let (text, bytes) = encode(&value);
            *written += &format!("{name}\t{}\t{text}\t{bytes}\n", short(numbers(value)));
        }
        for (version, fields) in self.claim(name) {
            let what = format!("{name} of format {version}");
            let [wanted, text, bytes] = &fields[..] else { panic!("{what}: {fields:?}") };
            let value: V = decode(text, bytes, &what);
            let (new_text, new_bytes) = encode(&value);
            if version == CURRENT {
                assert_eq!((&new_text, &new_bytes), (text, bytes), "{what} is written otherwise");
            }
            assert_eq!(decode::<V>(&new_text, &new_bytes, &what), value, "{what}, saved again");
            assert_refuses_the_unknown::<V>(text, bytes);
            assert_gives(numbers(value), wanted, &what);
        }
    }

    /// The same for a safetensors file.
    pub fn file<V: PartialEq + Debug>(
        &mut self,
        name: &str,
        make: impl FnOnce() -> Result<V>,
        (save, load): Calls<V>,
        numbers: impl Fn(V) -> Result<Vec<f64>>,
    ) {
        let name = format!("{name}.safetensors");
        let current = self.path(CURRENT, &name);
        if let Some(written) = &mut self.written {
            let value = make().unwrap();
            save(&value, &current).unwrap();
            *written += &format!("{name}\t{}\n", short(numbers(value)));
        }
        for (version, fields) in self.claim(&name) {
            let (what, (_folder, again)) = (format!("{name} of format {version}"), scratch());
            let value = load(&self.path(version, &name)).expect(&what);
            save(&value, &again).unwrap();
            assert_eq!(load(&again).unwrap(), value, "{what}, saved again");
            assert_gives(numbers(value), &fields[0], &what);
        }
    }

    /// Writes the new lines, and checks that no old one has lost its case.
    pub fn finish(self) {
        assert!(self.lines.is_empty(), "no case reads {:?}", self.lines.keys());
        if let Some(written) = &self.written {
            std::fs::write(self.path(CURRENT, "tsv"), written).unwrap();
        }
    }

    fn path(&self, version: u32, ending: &str) -> PathBuf {
        fixture(&format!("format-{version}/{}.{ending}", self.area))
    }

    fn claim(&mut self, name: &str) -> Vec<(u32, Vec<String>)> {
        let is_current = self.written.is_some() || self.lines.contains_key(&(CURRENT, name.into()));
        assert!(is_current, "{name} has no fixture: run this with FEEDFORWARD_FREEZE=1");
        let line = |version| Some((version, self.lines.remove(&(version, name.into()))?));
        (1..=CURRENT).filter_map(line).collect()
    }
}

/// As JSON, and as postcard in hexadecimal.
fn encode<V: Saved>(value: &V) -> (String, String) {
    let bytes = postcard::to_stdvec(value).unwrap();
    (
        serde_json::to_string(value).unwrap(),
        bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    )
}

fn unhex(digits: &str) -> Vec<u8> {
    let byte = |at: usize| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// The one value that the JSON, the JSON with its keys sorted, and the bytes all hold.
fn decode<V: Saved>(text: &str, bytes: &str, what: &str) -> V {
    let value: V = serde_json::from_str(text).expect(what);
    let sorted = serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(serde_json::from_str::<V>(&sorted.to_string()).expect(what), value, "{what}");
    assert_eq!(serde_json::from_value::<V>(sorted).expect(what), value, "{what}");
    let bytes = unhex(bytes);
    let (read, rest) = postcard::take_from_bytes::<V>(&bytes).expect(what);
    assert!(read == value && rest.is_empty(), "{what}: postcard gives {read:?}");
    value
}

/// A strange key is refused in every object, and a newer version is named before such a key is.
fn assert_refuses_the_unknown<V: Saved>(text: &str, bytes: &str) {
    let whole = serde_json::from_str::<Value>(text).unwrap();
    let mut places = vec![String::new()];
    while let Some(place) = places.pop() {
        let mut changed = whole.clone();
        match changed.pointer_mut(&place).unwrap() {
            Value::Array(items) => {
                let nested = (0..items.len()).filter(|&index| !items[index].is_number());
                places.extend(nested.map(|index| format!("{place}/{index}")));
            }
            Value::Object(entries) => {
                places.extend(entries.keys().map(|key| format!("{place}/{key}")));
                entries.insert("a_new_key".into(), json!(0));
                let read = serde_json::from_value::<V>(changed.clone());
                assert!(read.is_err(), "an unknown key at {place:?} was passed over in {text}");
                if let Some(version) = changed.pointer_mut(&format!("{place}/version")) {
                    *version = json!(CURRENT + 1);
                    assert_refused(serde_json::from_value::<V>(changed), "newer release");
                }
            }
            _ => {}
        }
    }
    if whole.get("version").is_some() {
        let mut bytes = unhex(bytes);
        bytes[0] = CURRENT as u8 + 1;
        assert!(postcard::from_bytes::<V>(&bytes).is_err(), "newer bytes of {text} were read");
    }
}

fn short(numbers: Result<Vec<f64>>) -> String {
    Vec::from_iter(numbers.unwrap().iter().map(|&number| (number as f32).to_string())).join(" ")
}

/// Instruction sets differ by the rounding of `f32`, so each number may differ by a little more.
fn assert_gives(found: Result<Vec<f64>>, wanted: &str, what: &str) {
    let found = found.expect(what);
    let wanted: Vec<f64> = wanted.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let close =
        |(found, wanted): (&f64, &f64)| (found - wanted).abs() <= 2e-5 * wanted.abs().max(1.);
    let same = found.len() == wanted.len() && found.iter().zip(&wanted).all(close);
    assert!(same, "{what}: found\n{found:?}\nwanted\n{wanted:?}");
}
