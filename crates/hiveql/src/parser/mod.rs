pub(crate) fn is_command(text: &str) -> bool { text.starts_with(char::from(33)) }
