//! What happens when the disk, the network or the server fails.

use std::net::SocketAddr;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy},
    net::{TcpListener, TcpStream},
    sync::watch,
};

use super::*;

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    Down,
    /// The next answer is lost with its connection.
    LosesAnAnswer,
}

/// Returns a URL that reaches the same database through a link which the test controls.
async fn through_link(url: &str) -> Result<(String, watch::Sender<Link>)> {
    let mut url = url::Url::parse(url)?;
    let server = SocketAddr::from(([127, 0, 0, 1], url.port().unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    url.set_port(Some(listener.local_addr()?.port())).unwrap();
    let link = watch::Sender::new(Link::Up);
    let shared = link.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, server, shared.clone()));
        }
    });
    Ok((url.into(), link))
}

async fn relay(client: TcpStream, server: SocketAddr, link: watch::Sender<Link>) -> Result<()> {
    let (mut from_client, mut to_client) = client.into_split();
    let (mut from_server, mut to_server) = TcpStream::connect(server).await?.into_split();
    let answers = async {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            if *link.borrow() == Link::LosesAnAnswer {
                link.send_replace(Link::Up);
                break;
            }
            to_client.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    let mut state = link.subscribe();
    tokio::select! {
        biased;
        _ = state.wait_for(|link| *link == Link::Down) => Ok(()),
        _ = copy(&mut from_client, &mut to_server) => Ok(()),
        done = answers => done,
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Postgres"]
async fn a_write_whose_answer_is_lost_is_stored_once() -> Result<()> {
    let (url, link) = through_link(&postgres_url()).await?;
    let journal = Scratch::at(url).open().await;
    for thread in [journal.claim("t", None).await?.0, journal.audit_only("call", None)] {
        let entries: Vec<_> = (0..10).map(|step| end(&call(step))).collect();
        for (number, entry) in entries.iter().enumerate() {
            // Every other write, so that the statement is prepared and the answer is the commit's.
            if number % 2 == 1 {
                link.send_replace(Link::LosesAnAnswer);
            }
            thread.append(entry.clone()).await?;
            thread.sync().await?;
        }
        assert_same(&journal.read(thread.name(), None).await?.1, &entries);
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Postgres"]
async fn a_process_that_was_cut_off_cannot_write_after_a_takeover() -> Result<()> {
    let direct = postgres_url();
    let (url, link) = through_link(&format!("{direct}&lease=2s")).await?;
    let (cut_off, other) = (Scratch::at(url).open().await, Scratch::at(direct).open().await);
    let (stale, _) = cut_off.claim("t", None).await?;
    stale.append(mark(1)).await?;
    stale.set_background(true)?;
    stale.sync().await?;

    link.send_replace(Link::Down);
    stale.append(mark(2)).await?;
    while other.abandoned().await?.is_empty() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let (thread, history) = other.claim("t", None).await?;
    assert_same(&history, &[mark(1)]);
    link.send_replace(Link::Up);

    assert!(matches!(refusal(stale.sync().await), ThreadError::Lost(_)));
    assert!(matches!(refusal(stale.append(mark(3)).await), ThreadError::Lost(_)));
    drop(stale);
    cut_off.settle().await?;
    thread.append(mark(4)).await?;
    thread.sync().await?;
    assert_same(&other.read("t", None).await?.1, &[mark(1), mark(4)]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_claim_is_renewed_for_as_long_as_it_is_held() -> Result<()> {
    let store = Scratch::at(format!("{}&lease=4s", postgres_url()));
    let (_thread, _) = store.open().await.claim("t", None).await?;
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert!(matches!(refusal(store.open().await.claim("t", None).await), ThreadError::Busy(_)));
    Ok(())
}

#[tokio::test]
#[ignore = "needs Postgres, to itself"]
async fn a_restart_loses_and_repeats_nothing() -> Result<()> {
    let journal = Scratch::postgres().open().await;
    let (thread, _) = journal.claim("t", None).await?;
    let mut restart = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/postgres"));
    let mut restart = restart.arg("restart").arg(postgres_folder()).spawn()?;
    let mut entries = Vec::new();
    let restarted = loop {
        let restarted = restart.try_wait()?;
        entries.push(mark(entries.len()));
        thread.append(mark(entries.len() - 1)).await?;
        thread.sync().await?;
        if let Some(status) = restarted {
            break status;
        }
    };
    assert!(restarted.success());
    assert_same(&journal.read("t", None).await?.1, &entries);
    Ok(())
}

#[tokio::test]
async fn an_audit_only_thread_refuses_calls_until_it_can_write_again() -> Result<()> {
    let store = Scratch::sqlite();
    let journal = store.open().await;
    let file = rusqlite::Connection::open(store.state.file()?.unwrap())?;
    file.execute_batch(
        "CREATE TRIGGER fault BEFORE INSERT ON batches BEGIN SELECT raise(ABORT, 'no room'); END",
    )?;
    let thread = journal.audit_only("mcp", None);
    let entries = [end(&call(1)), end(&call(2))];
    thread.append(entries[0].clone()).await?;
    assert!(matches!(refusal(thread.flush().await), ThreadError::Unwritten(_)));
    assert!(matches!(refusal(thread.append(end(&call(3))).await), ThreadError::Unwritten(_)));

    file.execute_batch("DROP TRIGGER fault")?;
    thread.append(entries[1].clone()).await?;

    journal.flush().await?;
    assert_same(&journal.read(thread.name(), None).await?.1, &entries);
    Ok(())
}
