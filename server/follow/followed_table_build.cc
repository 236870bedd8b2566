// How a followed table gets its state: from a scan, or from disk.

#include "common/base/clock.h"
#include "server/follow/followed_table.h"
#include "server/store/scan_time.h"

namespace reckon {
namespace {

// A backlog this small is applied with the stream held up.
constexpr uint64_t kLastBacklogBytes = 1 << 20;
// Open writers are waited for this long even if the timeout has passed. Only after that does the
// status name them as an obstacle.
constexpr absl::Duration kUsualTransaction = absl::Milliseconds(250);

uint32_t CountDifferingBuckets(const Epoch& followed, const Epoch& scanned) {
  if (followed.head().digest() == scanned.head().digest()) return 0;
  const MerkleTree left = followed.Lend()->tree();
  const MerkleTree right = scanned.Lend()->tree();
  uint32_t count = 0;
  for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) {
    count += left.DigestOf(BucketPrefix(bucket)) == right.DigestOf(BucketPrefix(bucket)) ? 0 : 1;
  }
  return count;
}

// Why stored state cannot be carried on from the stream. `table` is null if it cannot be followed.
absl::Status CheckResumable(const FollowedState& state, const CapturedTable* table,
                            const ChangeStream& stream, const LogOrder& order) {
  if (table == nullptr || table->capture->needs_new_stream() ||
      state.mark().catalog() != table->capture->facts().catalog ||
      state.tip()->head().schema_id() != table->plan.layout.StateId()) {
    return Fail(Reason::kSchemaChanged,
                "the table's definition, settings or logging changed since the state was stored");
  }
  if (state.mark().log() != stream.history() || !order.Includes(table->start, state.position())) {
    return Fail(Reason::kInconsistentState,
                "the database was restarted, and may have been restored or failed over");
  }
  if (stream.Retains(state.position())) return absl::OkStatus();
  return Fail(Reason::kInconsistentState,
              "the log no longer has the changes since the state was stored");
}

}  // namespace

absl::StatusOr<std::shared_ptr<CapturedTable>> FollowedTable::Capture(bool may_prepare,
                                                                      const std::stop_token& stop) {
  ASSIGN_OR_RETURN(TablePlan plan, context_.plan(stop));
  ASSIGN_OR_RETURN(CapturedTable table,
                   CaptureTable(database_.log, std::move(plan), may_prepare, stop));
  // Every transaction after this was written under the captured catalog, or else under a later one
  // that CheckCatalog() will notice.
  ASSIGN_OR_RETURN(table.start, database_.log.ReadPosition(stop));
  absl::MutexLock lock(&mutex_);
  latest_capture_ = table.capture;
  obstacle_ = table.obstacles.empty() ? "" : table.obstacles.front().text();
  return table.obstacles.empty() ? std::make_shared<CapturedTable>(std::move(table)) : nullptr;
}

absl::Status FollowedTable::Introduce(const std::stop_token& stop) {
  return is_introduced() ? absl::OkStatus() : Capture(/*may_prepare=*/false, stop).status();
}

bool FollowedTable::is_introduced() const {
  absl::MutexLock lock(&mutex_);
  return latest_capture_.has_value();
}

absl::StatusOr<LogPosition> FollowedTable::Resume(const ChangeStream& stream,
                                                  const std::stop_token& stop) {
  // This gives up on the store's turn at the first heartbeat. Whoever holds the turn for that long
  // is replacing the state, so there is nothing to resume.
  const auto turn = context_.store->TakeTurn(/*heartbeat=*/Cancelled, stop);
  const EpochPtr epoch = context_.store->Ready().value_or(nullptr);
  if (!turn.ok() || epoch == nullptr || !epoch->head().mark().has_stream()) return LogPosition();
  const auto made = Capture(/*may_prepare=*/false, stop);
  if (!made.ok() && IsRetryable(ReasonOf(made.status()))) return made.status();
  const std::shared_ptr<CapturedTable> table = made.value_or(nullptr);

  absl::MutexLock lock(&mutex_);
  if (!state_)
    published_ = state_.emplace(*context_.store, database_.pool, database_.log, epoch).position();
  if (const absl::Status status = CheckResumable(*state_, table.get(), stream, database_.log);
      !status.ok()) {
    SpoilLocked(status);
    return LogPosition();
  }
  table->start = state_->position();
  state_->RestartLedger();
  SetCaptured(table);
  return table->start;
}

absl::StatusOr<bool> FollowedTable::Build(const std::optional<Rescan>& rescan, const Wait& wait) {
  const auto is_needless = [&] {
    absl::MutexLock lock(&mutex_);
    return IsFollowing() &&
           (!rescan || (rescan->unless_proven_at && IsProvenAt(*rescan->unless_proven_at)));
  };
  if (is_needless()) return true;
  const absl::Time deadline = SteadyNow() + wait.timeout;
  const auto heartbeat = HeartbeatOf(wait.observer);
  ASSIGN_OR_RETURN(std::optional<StreamRun> run,
                   database_.status.AwaitRun(/*after=*/0, deadline, heartbeat, wait.stop));
  if (!run) return false;
  if (is_needless()) return true;
  const auto while_waiting = [&] {
    if (SteadyNow() >= deadline) StopAwaitingWriters();
    return heartbeat();
  };
  ASSIGN_OR_RETURN(const TableState::Turn turn, context_.store->TakeTurn(while_waiting, wait.stop));
  RETURN_IF_ERROR(CheckCatalog(wait));
  if (is_needless()) return true;
  if (!is_following()) GiveUp();
  CapturedPtr table = captured();
  if (table == nullptr) {
    ASSIGN_OR_RETURN(table, Attach(*run, deadline, wait));
    if (table == nullptr) return false;
  }
  context_.store->NoteBuilding();
  const absl::Status built =
      BuildState(*run, *table, rescan ? rescan->pace : table->plan.pace, deadline, wait);
  absl::MutexLock lock(&mutex_);
  // Where a writer stays open, the caller scans instead. Followed state is kept, though.
  const bool falls_back = !built.ok() && ReasonOf(built) == Reason::kBusy && !state_;
  context_.store->NoteBuilt(falls_back ? absl::OkStatus() : built);
  backlog_.reset();
  if (!state_) SetCaptured(nullptr);
  if (falls_back) return false;
  RETURN_IF_ERROR(built);
  return true;
}

absl::StatusOr<FollowedTable::CapturedPtr> FollowedTable::Attach(StreamRun& run,
                                                                 absl::Time deadline,
                                                                 const Wait& wait) {
  StreamStatus& status = database_.status;
  ASSIGN_OR_RETURN(CapturedPtr table, Capture(/*may_prepare=*/true, wait.stop));
  if (table != nullptr && table->capture->needs_new_stream()) {
    SetObstacle("the change stream has to start again in order to bring this table");
    status.EndRun();
    ASSIGN_OR_RETURN(const std::optional<StreamRun> next,
                     status.AwaitRun(run.number, deadline, HeartbeatOf(wait.observer), wait.stop));
    if (!next) return nullptr;
    run = *next;
    ASSIGN_OR_RETURN(table, Capture(/*may_prepare=*/true, wait.stop));
  }
  if (table == nullptr || table->capture->needs_new_stream()) return nullptr;
  absl::MutexLock lock(&mutex_);
  SetCaptured(table);
  return table;
}

absl::Status FollowedTable::BuildState(const StreamRun& run, const CapturedTable& table,
                                       const Pace& pace, absl::Time deadline, const Wait& wait) {
  // When a run ends, the follower first updates the status and then suspends the tables. So if the
  // status still shows this run, its end will suspend this table too.
  if (database_.status.run().value_or(StreamRun()).number != run.number)
    return Fail(Reason::kScanInterrupted, "the change stream ended");
  ASSIGN_OR_RETURN(const ScanStart start, TakeBaseline(table, wait));
  {
    absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(CheckStillCaptured(table));
    ExchangeBacklog();
  }
  RETURN_IF_ERROR(AwaitWriters(table, deadline, wait.stop));
  ASSIGN_OR_RETURN(FollowedState scanned, Scan(run, table, pace, start, wait));
  return SwitchTo(std::move(scanned), table, wait);
}

std::unique_ptr<Backlog> FollowedTable::ExchangeBacklog() {
  return std::exchange(backlog_,
                       std::make_unique<Backlog>(database_.pool, delivered_, ledger_.total()));
}

absl::Status FollowedTable::AwaitWriters(const CapturedTable& table, absl::Time deadline,
                                         const std::stop_token& stop) {
  constexpr const char* kWhy =
      "following cannot start until a transaction that is writing to the table ends";
  std::stop_source end_wait;
  const std::stop_callback forward(stop, [&end_wait] { end_wait.request_stop(); });
  {
    absl::MutexLock lock(&mutex_);
    end_wait_for_writers_ = end_wait;
  }
  ASSIGN_OR_RETURN(const LogPosition present, database_.log.ReadPosition(stop));
  const auto await = [&](absl::Duration patience,
                         const std::stop_token& until) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const bool ended, database_.access.AwaitWriters(table.plan, patience, until));
    if (!ended) return false;
    return database_.log.AwaitVisible(present, patience, until);
  };
  absl::StatusOr<bool> writers_ended = await(kUsualTransaction, stop);
  if (writers_ended.ok() && !*writers_ended) {
    SetObstacle(kWhy);
    writers_ended = await(deadline - SteadyNow(), end_wait.get_token());
  }
  if (stop.stop_requested()) return Cancelled();
  if (!end_wait.stop_requested()) RETURN_IF_ERROR(writers_ended.status());
  if (!writers_ended.value_or(false)) return MakeFailure(Reason::kBusy, kWhy);
  SetObstacle("");
  return absl::OkStatus();
}

void FollowedTable::StopAwaitingWriters() {
  absl::MutexLock lock(&mutex_);
  end_wait_for_writers_.request_stop();
}

absl::StatusOr<FollowedState> FollowedTable::Scan(const StreamRun& run, const CapturedTable& table,
                                                  const Pace& pace, const ScanStart& start,
                                                  const Wait& wait) {
  const ScanObserver observer = [&](uint64_t rows, uint64_t estimated_rows) {
    if (captured().get() != &table)
      return Fail(Reason::kSchemaChanged, "the table's definition or its change stream changed");
    return wait.observer(rows, estimated_rows);
  };
  v1::Head head;
  v1::StreamMark& mark = *head.mutable_mark()->mutable_stream();
  ASSIGN_OR_RETURN(const LogPosition before, database_.log.ReadPosition(wait.stop));
  ASSIGN_OR_RETURN(const TableFacts facts, table.capture->Inspect(wait.stop));
  mark.set_files(facts.files);
  mark.set_files_position(before.bytes);
  SetScanTime(start.time, head);
  TablePlan plan = table.plan;
  plan.pace = pace;
  ASSIGN_OR_RETURN(const ScannedTable rows, database_.access.Scan(plan, observer, wait.stop));
  context_.on_scan(rows.entries->rows());
  ASSIGN_OR_RETURN(const SharedOffsets after, table.capture->ReadSharedOffsets(wait.stop));
  mark.mutable_last_read()->set_offset(after.own);
  mark.mutable_last_read()->set_origin(after.source);
  Baseline baseline = start.baseline;
  if (table.capture->needs_proof()) {
    // A reset of the server's counters shows as a fall in the table's accesses. Counting the scan's
    // own reads raises the level that they would have to regain to hide one.
    ASSIGN_OR_RETURN(const WriteCount count,
                     table.capture->CountWrites(/*at_rest=*/false, wait.stop));
    baseline.accesses = std::max(baseline.accesses, count.accesses);
  }
  mark.set_log(run.history);
  mark.set_catalog(table.capture->facts().catalog);
  head.set_schema_id(plan.layout.StateId());
  ASSIGN_OR_RETURN(EpochPtr epoch, context_.store->BuildBeside(*rows.entries, std::move(head),
                                                               /*keep_cells=*/true, wait.stop));
  FollowedState scanned(*context_.store, database_.pool, database_.log, std::move(epoch));
  scanned.SetBaseline(baseline);
  return scanned;
}

absl::Status FollowedTable::SwitchTo(FollowedState scanned, const CapturedTable& table,
                                     const Wait& wait) {
  uint32_t wrong_buckets = 0;
  Baseline old_baseline;
  // Each round applies what arrived during the one before, until that is little or stops shrinking.
  for (uint64_t previous_bytes = UINT64_MAX;;) {
    ASSIGN_OR_RETURN(const LogPosition present, database_.log.ReadPosition(wait.stop));
    std::unique_ptr<Backlog> backlog;
    {
      absl::MutexLock lock(&mutex_);
      // Giving up here would waste the scan.
      RETURN_IF_ERROR(
          CatchUp(table, present, {absl::InfiniteDuration(), wait.observer, wait.stop}));
      backlog = ExchangeBacklog();
      if (backlog->bytes() <= kLastBacklogBytes || backlog->bytes() >= previous_bytes) {
        RETURN_IF_ERROR(backlog->ApplyTo(scanned, table.plan));
        if (state_) {
          wrong_buckets = CountDifferingBuckets(*state_->tip(), *scanned.tip());
          old_baseline = state_->baseline();
        }
        RETURN_IF_ERROR(context_.store->Publish(scanned.tip()));
        published_ = scanned.position();
        state_ = std::move(scanned);
        break;
      }
    }
    previous_bytes = backlog->bytes();
    RETURN_IF_ERROR(backlog->ApplyTo(scanned, table.plan));
  }

  // A disagreement counts against following only if nothing else explains it, such as a change in
  // the catalog or a write that was not logged.
  RETURN_IF_ERROR(CheckCatalog(wait));
  if (wrong_buckets == 0 || !is_following()) return absl::OkStatus();
  if (table.capture->needs_proof()) {
    const absl::StatusOr<Proof> proof = FindProof(table, old_baseline, absl::ZeroDuration(), wait);
    if (!proof.ok() || !proof->verdict.why_not.empty()) return absl::OkStatus();
  }
  context_.on_disagreement(wrong_buckets);
  return absl::OkStatus();
}

}  // namespace reckon
