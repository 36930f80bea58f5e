//! The worker's process and the socket to it. `python/boot.py` is the other side.

#[cfg(not(unix))]
use std::net::TcpStream as Socket;
#[cfg(unix)]
use std::os::unix::net::UnixStream as Socket;
use std::{
    io::{self, BufReader, ErrorKind, Read, Write},
    net::Shutdown,
    path::Path,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use maxent_core::Interrupt;

/// How often a wait looks at the clock and the interrupt.
const GLANCE: Duration = Duration::from_millis(100);
/// How long a call may go on after an interrupt. One that ends in time keeps the resume exact.
const AFTER_INTERRUPT: Duration = Duration::from_secs(1);
/// The script goes through the environment, which keeps it out of the process list.
const BOOT: &str = "exec(__import__('os').environ.pop('MAXENT_WORKER'))";

/// How long a worker gets to close its environment and exit before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// What a worker's environment holds unless the user has set it: numerical libraries leave the
/// other cores to the learner, sets have one order in every process, and prints appear at once.
const DEFAULT_VARIABLES: [(&str, &str); 3] =
    [("OMP_NUM_THREADS", "1"), ("PYTHONHASHSEED", "0"), ("PYTHONUNBUFFERED", "1")];

/// These override `OMP_NUM_THREADS`, so they are left alone if the user has set that.
const THREAD_VARIABLES: [&str; 4] =
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"];

#[derive(Debug)]
pub struct Process {
    child: Child,
    link: BufReader<Link>,
    unsent: Vec<u8>,
    /// When this closes, as it does however we end, the worker's whole process group is killed.
    lifeline: Socket,
}

#[derive(Debug)]
struct Link {
    socket: Socket,
    timeout: Duration,
    interrupt: Interrupt,
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use ErrorKind::{Interrupted, TimedOut, WouldBlock};
        let (mut waited, mut interrupted) = (Duration::ZERO, None);
        loop {
            let asked = Instant::now();
            match self.socket.read(buffer) {
                Err(error) if matches!(error.kind(), Interrupted | TimedOut | WouldBlock) => {}
                outcome => return outcome,
            }
            // Time in which this process was suspended does not count against the worker.
            waited += asked.elapsed().min(GLANCE);
            if waited >= self.timeout {
                return Err(TimedOut.into());
            }
            if self.interrupt.is_raised()
                && interrupted.get_or_insert_with(Instant::now).elapsed() >= AFTER_INTERRUPT
            {
                return Err(io::Error::other("interrupted"));
            }
        }
    }
}

impl Process {
    /// `id` serves only to name the process.
    pub fn start(python: &Path, id: &str, interrupt: Interrupt) -> io::Result<Self> {
        let mut command = Command::new(python);
        command.args(["-c", BOOT, id]).env("MAXENT_WORKER", include_str!("../python/boot.py"));
        let is_unset = |name: &str| std::env::var_os(name).is_none();
        let threads = THREAD_VARIABLES.map(|name| (name, "1"));
        let threads = threads.into_iter().filter(|_| is_unset("OMP_NUM_THREADS"));
        command.envs(threads.chain(DEFAULT_VARIABLES).filter(|(name, _)| is_unset(name)));
        Self::connect(command, interrupt)
    }

    #[cfg(unix)]
    fn connect(mut command: Command, interrupt: Interrupt) -> io::Result<Self> {
        use std::os::{fd::OwnedFd, unix::process::CommandExt};

        let (socket, far_link) = Socket::pair()?;
        socket.set_read_timeout(Some(GLANCE))?;
        let (lifeline, far_lifeline) = Socket::pair()?;
        command.stdin(OwnedFd::from(far_link)).stdout(OwnedFd::from(far_lifeline));
        // In a group of its own, the worker does not get the terminal's Ctrl-C.
        let child = command.process_group(0).spawn()?;
        let link = BufReader::new(Link { socket, timeout: Duration::MAX, interrupt });
        Ok(Self { child, link, unsent: Vec::new(), lifeline })
    }

    #[cfg(not(unix))]
    fn connect(_: Command, _: Interrupt) -> io::Result<Self> {
        Err(io::Error::other("Gymnasium workers need a Unix system; on Windows, use WSL"))
    }

    pub fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.link.get_mut().timeout = timeout;
        self.link.get_ref().socket.set_write_timeout(Some(timeout))
    }

    /// Adds a message of these `parts` to those that the next [`flush`](Self::flush) sends.
    pub fn queue(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        let length = u32::try_from(parts.iter().map(|part| part.len()).sum::<usize>());
        self.unsent.extend(length.map_err(io::Error::other)?.to_le_bytes());
        parts.iter().for_each(|part| self.unsent.extend_from_slice(part));
        Ok(())
    }

    /// One write, so that the worker wakes once.
    pub fn flush(&mut self) -> io::Result<()> {
        self.link.get_mut().socket.write_all(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }

    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.link.read_exact(&mut length)?;
        let mut message = vec![0; u32::from_le_bytes(length) as usize];
        self.link.read_exact(&mut message)?;
        Ok(message)
    }

    /// Hangs up and waits for the worker to exit. Gives its status, unless it had to be killed.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        let _ = self.link.get_ref().socket.shutdown(Shutdown::Both);
        let asked = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(1));
        }
        let status = self.child.try_wait().ok().flatten();
        self.kill();
        status
    }

    /// Ends the worker and whatever it started. Errors only mean that they have ended already.
    pub fn kill(&mut self) {
        let _ = self.lifeline.shutdown(Shutdown::Both);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
