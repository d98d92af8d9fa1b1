//! Progress on stderr, for work that takes more than a moment.

use std::{io::IsTerminal, time::Duration};

use bytesize::ByteSize;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tokio::time::sleep;

use super::print_error;
use crate::text::one_line;

const MOMENT: Duration = Duration::from_millis(500);
const BETWEEN_FRAMES: Duration = Duration::from_millis(100);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

/// A bar on a terminal, and a line now and then in a log.
pub(super) struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: String, bytes: Option<u64>) -> Self {
        let template = match bytes {
            Some(_) => "{msg} [{bar:24}] {bytes} of {total_bytes}",
            None => "{spinner} {msg} {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("both templates are valid");
        let bar = ProgressBar::with_draw_target(bytes, ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_message(one_line(&label).into_owned());
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(super) fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }

    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            done = work => {
                self.0.finish_and_clear();
                done
            }
            never = self.show() => match never {},
        }
    }

    async fn show(&self) -> std::convert::Infallible {
        let bar = &self.0;
        sleep(MOMENT).await;
        if std::io::stderr().is_terminal() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            loop {
                bar.tick();
                sleep(BETWEEN_FRAMES).await;
            }
        }
        loop {
            let share = bar
                .length()
                .map(|all| format!(" {} of {}", ByteSize(bar.position()), ByteSize(all)));
            print_error(&format!("{}...{}", bar.message(), share.unwrap_or_default()));
            sleep(BETWEEN_LINES).await;
        }
    }
}
