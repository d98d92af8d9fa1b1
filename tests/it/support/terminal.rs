//! A command on a pseudo-terminal, as a person would run it.

use std::{
    fs::File,
    io::{Read, Write},
    process::{Child, Command},
};

use nix::pty::{Winsize, openpty};
use rustix::process::{Pid, Signal, kill_process};

pub struct Terminal {
    child: Child,
    device: File,
}

impl Terminal {
    pub fn run(mut command: Command) -> Self {
        let size = Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        // The copies are closed on exec, so other tests' children do not keep the terminal open.
        let end = || pty.slave.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let device = pty.master.try_clone().unwrap().into();
        drop(pty);
        Self { child: command.spawn().unwrap(), device }
    }

    /// What appears from now until `cue` does.
    #[track_caller]
    pub fn read_until(&mut self, cue: &str) -> String {
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(cue.as_bytes()) {
            let read = self.device.read_exact(&mut byte);
            assert!(read.is_ok(), "no {cue:?} in {}", String::from_utf8_lossy(&shown));
            shown.extend(byte);
        }
        String::from_utf8_lossy(&shown).into()
    }

    pub fn type_in(&mut self, keys: &str) {
        self.device.write_all(keys.as_bytes()).unwrap();
    }

    /// Ctrl-C, which only a controlling terminal would turn into a signal.
    pub fn interrupt(&self) {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    pub fn exit_code(mut self) -> Option<i32> {
        // A command that has more to show would wait for a reader.
        _ = self.device.read_to_end(&mut Vec::new());
        self.child.wait().unwrap().code()
    }
}
