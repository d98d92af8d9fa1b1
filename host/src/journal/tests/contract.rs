//! Tests that each store must pass alike.

use futures::future::{join_all, try_join_all};

use super::*;

macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::Scratch;

            #[tokio::test]
            async fn sqlite() {
                super::$test(&Scratch::sqlite()).await.unwrap();
            }

            #[tokio::test]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                super::$test(&Scratch::postgres()).await.unwrap();
            }
        }
    )*};
}

on_both_stores!(
    entries_come_back_exactly_wherever_batches_end,
    only_unanswered_calls_are_claimed_with_their_values,
    a_thread_has_one_driver_at_a_time,
    a_call_in_flight_outlasts_the_deletion_of_its_log,
    another_users_thread_does_not_exist,
    unused_threads_leave_nothing,
    a_driven_thread_is_not_deleted,
    a_background_run_is_found_and_cancelled_from_elsewhere,
    one_process_drives_a_thousand_threads,
    entries_larger_than_the_backlog_are_kept,
    the_audit_log_has_every_call_once,
);

async fn entries_come_back_exactly_wherever_batches_end(store: &Scratch) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut expected, mut running) = (Vec::new(), Vec::new());
    for process in 0..3 {
        let journal = store.open().await;
        let (thread, history) = journal.claim("t", None).await?;
        assert_same(&history, &expected);
        for step in process * 200..(process + 1) * 200 {
            let entry = match random.u8(..4) {
                0 => mark(step as usize),
                1 => end(&call(step)),
                2 if !running.is_empty() => {
                    end(&running.swap_remove(random.usize(..running.len())))
                }
                _ => Entry::CallStarted(running.push_mut(call(step)).clone()),
            };
            expected.push(entry.clone());
            thread.append(entry).await?;
            if random.u8(..20) == 0 {
                thread.flush().await?;
            }
        }
    }
    assert_same(&store.open().await.read("t", None).await?.1, &expected);
    Ok(())
}

async fn only_unanswered_calls_are_claimed_with_their_values(store: &Scratch) -> Result<()> {
    let journal = store.open().await;
    let (thread, _) = journal.claim("t", None).await?;
    let answer = Entry::Turn(TurnEntry::Outputs { first: 4, items: Vec::new() });
    let whole = [end(&call(1)), answer, end(&call(2))];
    for entry in &whole {
        thread.append(entry.clone()).await?;
    }
    drop(thread);
    let values = |entries: Vec<Entry>| {
        let of = |entry| match entry {
            Entry::CallEnded(call, end) => Some((call.arguments.is_some(), end.outcome.is_some())),
            _ => None,
        };
        entries.into_iter().filter_map(of).collect::<Vec<_>>()
    };

    assert_eq!(values(journal.claim("t", None).await?.1), [(false, false), (true, true)]);
    assert_eq!(values(journal.outline("t", None).await?.1), [(false, false); 2]);
    assert_same(&journal.read("t", None).await?.1, &whole);
    Ok(())
}

async fn a_thread_has_one_driver_at_a_time(store: &Scratch) -> Result<()> {
    let journals = join_all((0..4).map(|_| store.open())).await;
    let claims = join_all(journals.iter().chain(&journals).map(|it| it.claim("t", None))).await;
    let winner = claims.iter().position(Result::is_ok).unwrap() % journals.len();
    let (mut won, lost): (Vec<_>, Vec<_>) = claims.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    assert!(lost.into_iter().all(|claim| matches!(refusal(claim), ThreadError::Busy(_))));

    won.remove(0)?.0.append(mark(1)).await?;
    assert_same(&journals[winner].claim("t", None).await?.1, &[mark(1)]);
    journals[winner].flush().await?;
    assert_same(&journals[3 - winner].claim("t", None).await?.1, &[mark(1)]);
    Ok(())
}

async fn another_users_thread_does_not_exist(store: &Scratch) -> Result<()> {
    let journal = store.open().await;
    let mut held = Some(journal.claim("t", Some("owner")).await?.0);
    held.as_ref().unwrap().append(mark(1)).await?;
    for _driven in [true, false] {
        journal.flush().await?;
        let other = Some("other");
        assert!(journal.find("t", other).await?.is_none());
        for refused in [
            refusal(journal.claim("t", other).await),
            refusal(journal.read("t", other).await),
            refusal(journal.request_cancel("t", other).await),
            refusal(journal.delete("t", other).await),
        ] {
            assert!(matches!(refused, ThreadError::NotFound(_)), "{refused}");
        }
        held.take();
    }
    assert_eq!(journal.claim("t", None).await?.0.user(), Some("owner"));
    assert_same(&journal.claim("t", Some("owner")).await?.1, &[mark(1)]);
    journal.delete("t", Some("owner")).await
}

async fn unused_threads_leave_nothing(store: &Scratch) -> Result<()> {
    let journal = store.open().await;
    journal.claim("typo", None).await?;
    journal.audit_only("call", None).append(mark(1)).await?;
    journal.flush().await?;
    assert!(journal.threads(Select::IdleSince(Timestamp::MAX)).await?.is_empty());
    Ok(())
}

async fn a_call_in_flight_outlasts_the_deletion_of_its_log(store: &Scratch) -> Result<()> {
    let (journal, running) = (store.open().await, call(1));
    let thread = journal.audit_only("mcp", None);
    thread.append(Entry::CallStarted(running.clone())).await?;
    journal.delete(thread.name(), None).await?;
    thread.append(end(&running)).await?;
    thread.flush().await?;
    assert_same(&journal.read(thread.name(), None).await?.1, &[end(&running)]);
    Ok(())
}

async fn a_driven_thread_is_not_deleted(store: &Scratch) -> Result<()> {
    let (driver, other) = (store.open().await, store.open().await);
    let before = Timestamp::now();
    let (thread, _) = driver.claim("t", None).await?;
    thread.append(mark(1)).await?;
    assert!(matches!(refusal(other.delete("t", None).await), ThreadError::Busy(_)));
    drop((thread, driver));

    assert!(other.delete_idle(&["t".into()], before).await?.is_empty());
    other.delete("t", None).await?;
    assert_same(&other.claim("t", None).await?.1, &[]);
    Ok(())
}

async fn a_background_run_is_found_and_cancelled_from_elsewhere(store: &Scratch) -> Result<()> {
    let (first, second) = (store.open().await, store.open().await);
    let (thread, _) = first.claim("t", None).await?;
    assert!(!second.request_cancel("t", None).await?);
    thread.set_background(true)?;
    thread.sync().await?;
    assert!(second.abandoned().await?.is_empty());
    assert!(second.request_cancel("t", None).await?);
    thread.cancelled().await;
    drop((thread, first));

    assert_eq!(second.abandoned().await?[0].name, "t");
    let (thread, _) = second.claim("t", None).await?;
    thread.cancelled().await;
    thread.set_background(false)?;
    drop(thread);
    second.flush().await?;
    assert!(second.abandoned().await?.is_empty());
    assert!(!second.existing("t", None).await?.cancel_requested);
    Ok(())
}

async fn one_process_drives_a_thousand_threads(store: &Scratch) -> Result<()> {
    let journal = store.open().await;
    let names: Vec<_> = (0..1000).map(|number| format!("t{number}")).collect();
    let threads = try_join_all(names.iter().map(|name| journal.claim(name, None))).await?;
    try_join_all(threads.iter().map(async |(thread, _)| {
        thread.append(end(&call(2))).await?;
        thread.sync().await
    }))
    .await?;
    let listed = store.open().await.threads(Select::Resumable).await?;
    assert_eq!(listed.iter().filter(|it| it.driven && it.summary.calls == 1).count(), 1000);
    Ok(())
}

async fn entries_larger_than_the_backlog_are_kept(store: &Scratch) -> Result<()> {
    let journal = store.open().await;
    let (thread, _) = journal.claim("t", None).await?;
    let large = Entry::ApprovalAnswered { id: "x".repeat(9 << 20), approved: true, by: "".into() };
    let entries = [large.clone(), mark(1), large, mark(2)];
    for entry in entries.clone() {
        thread.append(entry).await?;
    }
    thread.sync().await?;
    assert_same(&journal.read("t", None).await?.1, &entries);
    Ok(())
}

async fn the_audit_log_has_every_call_once(store: &Scratch) -> Result<()> {
    let journal = store.open().await;
    let thread = journal.audit_only("mcp", Some("owner"));
    let early = call(1);
    thread.append(Entry::CallStarted(early.clone())).await?;
    thread.flush().await?;
    tokio::time::sleep(Duration::from_millis(2)).await;
    let (first_try, second_try, last) = (call(2), call(2), call(3));
    for call in [&first_try, &second_try, &last] {
        thread.append(Entry::CallStarted(call.clone())).await?;
    }
    thread.append(end(&second_try)).await?;
    thread.append(end(&early)).await?;
    thread.flush().await?;

    let audit = async |since| {
        let mut seen = Vec::new();
        let filter = AuditFilter { thread: None, since, until: Timestamp::MAX };
        let note =
            |it: AuditRecord| seen.push(format!("{} {} {}", it.user.unwrap(), it.step, it.outcome));
        journal.audit(filter, note).await.map(|()| seen.join(", "))
    };
    let unfinished = "owner 2 unfinished, owner 3 unfinished";
    assert_eq!(audit(Timestamp::MIN).await?, format!("owner 2 ok, owner 1 ok, {unfinished}"));
    assert_eq!(audit(first_try.at).await?, format!("owner 2 ok, {unfinished}"));
    let claimed = journal.claim(thread.name(), None).await;
    assert!(matches!(refusal(claimed), ThreadError::AuditOnly(_)));
    Ok(())
}
