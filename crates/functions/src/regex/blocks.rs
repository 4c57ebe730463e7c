//! The Unicode blocks that `\p{In…}` usually names. The regex library knows scripts, and no blocks.

const BLOCKS: [(&str, u32, u32); 18] = [
    ("BasicLatin", 0, 0x7F),
    ("Latin1Supplement", 0x80, 0xFF),
    ("CombiningDiacriticalMarks", 0x300, 0x36F),
    ("Greek", 0x370, 0x3FF),
    ("Cyrillic", 0x400, 0x4FF),
    ("Hebrew", 0x590, 0x5FF),
    ("Arabic", 0x600, 0x6FF),
    ("Devanagari", 0x900, 0x97F),
    ("Thai", 0xE00, 0xE7F),
    ("GeneralPunctuation", 0x2000, 0x206F),
    ("CJKSymbolsAndPunctuation", 0x3000, 0x303F),
    ("Hiragana", 0x3040, 0x309F),
    ("Katakana", 0x30A0, 0x30FF),
    ("CJKUnifiedIdeographs", 0x4E00, 0x9FFF),
    ("HangulSyllables", 0xAC00, 0xD7AF),
    ("HalfwidthAndFullwidthForms", 0xFF00, 0xFFEF),
    ("MiscellaneousSymbolsAndPictographs", 0x1_F300, 0x1_F5FF),
    ("Emoticons", 0x1_F600, 0x1_F64F),
];

/// The block as members of a character class.
pub(super) fn range(name: &str) -> Option<String> {
    let name = name.replace([' ', '_', '-'], "");
    let (_, first, last) = BLOCKS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(&name))?;
    Some(format!(r"\x{{{first:X}}}-\x{{{last:X}}}"))
}
