//! Standard error: the progress bar, and the messages that must not tear it.

use std::fmt;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use skep_model::Progress;
use tokio_util::task::AbortOnDropHandle;

const FRAME: Duration = Duration::from_millis(100);

static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a line. Nothing can be done if standard error is closed.
pub fn say(message: fmt::Arguments<'_>) {
    let message = skep_hiveql::hide_known_secrets(&message.to_string());
    let _ = above_bar(|| writeln!(std::io::stderr(), "{message}"));
}

pub fn above_bar<T>(write: impl FnOnce() -> T) -> T {
    SCREEN.suspend(write)
}

/// Shows a statement's progress on a terminal, until it is dropped.
pub struct Bar {
    bar: ProgressBar,
    _painter: AbortOnDropHandle<()>,
}

impl Bar {
    pub fn show(progress: Arc<Progress>) -> Option<Self> {
        if !std::io::stderr().is_terminal() {
            return None;
        }
        let template = "{prefix} {wide_bar} {msg}, {binary_bytes}, {binary_bytes_per_sec}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = SCREEN.add(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear));
        let painter = AbortOnDropHandle::new(tokio::spawn(paint(bar.clone(), progress)));
        Some(Self { bar, _painter: painter })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        SCREEN.remove(&self.bar);
    }
}

async fn paint(bar: ProgressBar, progress: Arc<Progress>) {
    let (mut phase, mut began) = (progress.phase(), Instant::now());
    loop {
        tokio::time::sleep(FRAME).await;
        if phase != progress.phase() {
            (phase, began) = (progress.phase(), Instant::now() - FRAME);
            bar.reset_elapsed();
        }
        let rate = (progress.rows() as f64 / began.elapsed().as_secs_f64()) as u64;
        bar.set_prefix(phase);
        bar.set_message(format!("{} rows, {} rows/s", HumanCount(progress.rows()), HumanCount(rate)));
        bar.set_length(progress.total_bytes().max(progress.bytes()).max(1));
        bar.set_position(progress.bytes());
    }
}
