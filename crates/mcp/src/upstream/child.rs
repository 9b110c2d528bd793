//! A stdio server's process, which must not outlive ours.

use std::io::{self, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Longer than the watchdog waits between its two signals.
const PATIENCE: Duration = Duration::from_millis(1500);

pub struct Process {
    child: Child,
    watchdog: Option<Child>,
}

impl Process {
    pub fn start(mut command: Command) -> io::Result<(Process, ChildStdin, ChildStdout)> {
        let watchdog = watch_over(&mut command);
        let mut child = match command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => {
                watchdog
                    .into_iter()
                    .for_each(|mut watchdog| _ = watchdog.kill().and_then(|()| watchdog.wait()));
                return Err(error);
            }
        };
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Process { child, watchdog }, input, output))
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Ends the server, unless it exits within the grace, and whatever it started. The answer is its exit status if
    /// it exited by itself.
    pub fn stop(mut self, grace: Duration) -> Option<ExitStatus> {
        let asked = Instant::now();
        while self.exited().is_none() && asked.elapsed() < grace {
            std::thread::sleep(Duration::from_millis(2));
        }
        let status = self.exited();
        if let Some(mut watchdog) = self.watchdog.take() {
            let (mut pipe, asked) = (watchdog.stdin.take(), Instant::now());
            if status.is_some() {
                let _ = pipe.as_mut().map(|pipe| pipe.write_all(b"\n"));
            }
            drop(pipe);
            while matches!(watchdog.try_wait(), Ok(None)) && asked.elapsed() < PATIENCE {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        // Killing fails only if it has already exited.
        let _ = self.child.kill();
        let _ = self.child.wait();
        status
    }
}

/// No handler runs on SIGKILL, but a pipe closes however its holder ends. So a shell leads the server's process
/// group and waits on one. A line there ends the group at once, and the pipe's end does so gently.
#[cfg(unix)]
fn watch_over(server: &mut Command) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    const SCRIPT: &str = "trap '' HUP INT TERM; read now || { kill -s TERM 0; sleep 1; }; kill -s KILL 0";
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).env("PATH", "/usr/bin:/bin").process_group(0);
    let watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    server.process_group(watchdog.id().cast_signed());
    Some(watchdog)
}

#[cfg(not(unix))]
fn watch_over(_: &mut Command) -> Option<Child> {
    None
}
