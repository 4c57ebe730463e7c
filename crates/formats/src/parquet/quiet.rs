//! Catches a panic that stands for an error, without the message that a panic prints.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::Once;

thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });

pub fn catch_panic<T>(call: impl FnOnce() -> T) -> std::thread::Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = take_hook();
        set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                print(panic);
            }
        }));
    });
    let was_expected = IS_EXPECTED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    IS_EXPECTED.set(was_expected);
    outcome
}
