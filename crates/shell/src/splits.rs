//! The split keys of a new table.

use bytes::Bytes;
use skep_model::{Error, Excerpt, IoContext, Result, unescape};

use crate::arguments::{Options, row_key};
use crate::invalid;
use crate::ruby::Value;

const MAX_REGIONS: u32 = 100_000;

/// From `SPLITS`, `SPLITS_FILE`, or `NUMREGIONS` with `SPLITALGO`. They ascend.
pub(crate) fn take(options: &mut Options) -> Result<Option<Vec<Bytes>>> {
    let from_file = options.get("SPLITS_FILE", |path| read_lines(&path.to_text()?))?;
    let listed = from_file.or(options.take("SPLITS").map(Value::flatten));
    let regions = options.get("NUMREGIONS", Value::to_integer)?;
    match (listed, regions, options.get("SPLITALGO", Value::to_text)?) {
        (None, None, None) => Ok(None),
        (Some(keys), None, None) => sorted(&keys).map(Some),
        (Some(_), ..) => Err(invalid("give SPLITS or NUMREGIONS, not both")),
        (None, Some(regions), Some(algorithm)) if (2..=MAX_REGIONS.into()).contains(&regions) => {
            even(regions as u128, &algorithm).map(Some)
        }
        _ => Err(invalid(format!("NUMREGIONS, from 2 to {MAX_REGIONS}, and SPLITALGO go together"))),
    }
}

fn read_lines(path: &str) -> Result<Vec<Value>> {
    let text = std::fs::read_to_string(path).or_cannot(|| format!("read the splits file {path}"))?;
    Ok(text.trim_start_matches('\u{feff}').lines().filter(|line| !line.is_empty()).map(Value::text).collect())
}

/// In these keys alone, `\xNN` is a byte even between single quotes.
fn sorted(keys: &[Value]) -> Result<Vec<Bytes>> {
    let key = |key: &Value| match key.to_text() {
        Ok(text) => row_key(&Value::Text(unescape(&text).into())),
        Err(_) => row_key(key),
    };
    let mut splits: Vec<_> = keys.iter().map(key).collect::<Result<_>>()?;
    splits.sort();
    match splits.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(invalid(format!("the split key {} is given twice", Excerpt(&pair[0])))),
        None => Ok(splits),
    }
}

/// The algorithms of HBase's `RegionSplitter`.
fn even(regions: u128, algorithm: &str) -> Result<Vec<Bytes>> {
    let (keys, show): (u128, fn(u128) -> Vec<u8>) = match algorithm.rsplit('$').next() {
        Some("HexStringSplit") => (1 << 32, |key| format!("{key:08x}").into()),
        Some("DecimalStringSplit") => (100_000_000, |key| format!("{key:08}").into()),
        Some("UniformSplit") => (1 << 64, |key| (key as u64).to_be_bytes().into()),
        _ => {
            let known = "which is not HexStringSplit, DecimalStringSplit or UniformSplit";
            return Err(Error::Unsupported(format!("the SPLITALGO {algorithm:.100}, {known},")));
        }
    };
    Ok((1..regions).map(|region| show(region * (keys / regions)).into()).collect())
}
