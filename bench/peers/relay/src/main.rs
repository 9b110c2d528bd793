//! `relay COMMAND`

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

fn copy_lines(input: impl Read, mut output: impl Write) -> io::Result<()> {
    let (mut input, mut line) = (BufReader::with_capacity(64 << 10, input), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        output.write_all(&line)?;
        line.clear();
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = std::env::args_os().nth(1).ok_or("name the server")?;
    let mut server = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
    std::thread::spawn(move || copy_lines(io::stdin().lock(), input));
    copy_lines(output, io::stdout().lock())?;
    server.wait()?;
    Ok(())
}
