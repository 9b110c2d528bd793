//! Each request must start `{"jsonrpc":"2.0","id":N,`.

use std::io::{self, Write};

fn main() -> io::Result<()> {
    let mut output = io::stdout().lock();
    for line in io::stdin().lines() {
        if let Some((start, _)) = line?.split_once(r#","method""#) {
            let result = r#"{"content":[{"type":"text","text":"done"}],"isError":false}"#;
            output.write_all(format!("{start},\"result\":{result}}}\n").as_bytes())?;
        }
    }
    Ok(())
}
