#include "common/repair/applier.h"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <thread>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/signals.h"
#include "common/repair/shelved_writes.h"
#include "common/repair/statements.h"
#include "common/repair/stored_form.h"
#include "common/source/role.h"
#include "common/table/row_catcher.h"

namespace reckon::repair {
namespace {

constexpr size_t kMaxBatchGroups = 2000;
// A transaction's locks can hold up replication, so it is kept short. By default a server checks
// for deadlocks after a wait of one second, and may then end the waiting session. This is a tenth
// of that.
constexpr absl::Duration kMaxWriteTime = absl::Milliseconds(100);
// How long the rows stay locked for a source that is slower than usual, and how often in a row.
constexpr absl::Duration kMaxStall = absl::Milliseconds(300);
constexpr int kMaxStalls = 20;
// Skipped rows are tried again in later passes. A constraint that the ordering does not know may
// accept them once other rows are written, and a lock may be gone by then.
constexpr int kMaxPasses = 5;
constexpr absl::Duration kLockPause = absl::Milliseconds(200);

// A group is skipped if the finding of any of its writes is.
std::optional<Skip> SkipOf(const WriteGroup& group) {
  for (const RowWrite* write : group.writes) {
    if (write->finding->skip) return write->finding->skip;
  }
  return std::nullopt;
}

void SetSkip(const WriteGroup& group, const std::optional<Skip>& skip) {
  for (const RowWrite* write : group.writes) write->finding->skip = skip;
}

// Returns nothing for a failure that is not about the rows, such as a lost connection.
std::optional<Skip> SkipFor(const absl::Status& failure) {
  const Reason reason = ReasonOf(failure);
  if (reason == Reason::kBusy) return Skip{Skip::Why::kLocked, MessageOf(failure)};
  if (reason != Reason::kDatabaseError && reason != Reason::kDuplicateKey) return std::nullopt;
  return Skip{Skip::Why::kRefused, MessageOf(failure)};
}

Skip SkipFor(const Statements::Expectation& missed) {
  if (missed.broken == nullptr) return {Skip::Why::kMoved, "the target's row has changed"};
  const ForeignKey& key = missed.broken->key;
  return {Skip::Why::kForeignKey, missed.lacks_parent
                                      ? "the row that it refers to is not in " + key.parent
                                      : "rows of " + key.child + " still refer to it"};
}

}  // namespace

absl::Status Applier::Apply(std::span<const WriteGroup> groups) {
  std::deque<const WriteGroup*> queue;
  for (const WriteGroup& group : groups) queue.push_back(&group);
  done_ = 0;
  total_ = groups.size();
  for (int pass = 1; !queue.empty(); ++pass) {
    std::map<const Finding*, uint64_t> written;
    for (const WriteGroup* group : queue) {
      // The copies of a row share a finding and are written in turn, so its count of written
      // copies shows which of their groups this pass commits.
      const Finding* finding = group->writes.front()->finding;
      if (finding->write_count() > 1) written.emplace(finding, finding->written);
    }
    ASSIGN_OR_RETURN(const bool committed, RunPass(queue));
    bool locked = false;
    std::erase_if(queue, [&](const WriteGroup* group) {
      const std::optional<Skip> skip = SkipOf(*group);
      const Finding* finding = group->writes.front()->finding;
      if (const auto copies = written.find(finding);
          copies != written.end() && copies->second++ < finding->written)
        return true;
      locked = locked || (skip && skip->why == Skip::Why::kLocked);
      return !skip || skip->why == Skip::Why::kMoved || skip->why == Skip::Why::kInexact;
    });
    if (pass == kMaxPasses || (!committed && !locked)) break;
    if (locked && !Sleep(pass * kLockPause, stop_)) return Cancelled();
    for (const WriteGroup* group : queue) SetSkip(*group, std::nullopt);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Applier::RunPass(std::deque<const WriteGroup*> queue) {
  bool any_committed = false;
  for (Batch batch; !(batch = TakeBatch(queue)).empty();) {
    if (stop_.stop_requested()) return Cancelled();
    const absl::StatusOr<bool> committed = Transact(batch);
    if (committed.value_or(false)) {
      any_committed = true;
      stalls_ = 0;
      for (const WriteGroup* group : batch) {
        for (const RowWrite* write : group->writes) ++write->finding->written;
      }
      RETURN_IF_ERROR(progress_(
          ProgressEvent("", "", v1::Progress::PHASE_WRITE, done_ += batch.size(), total_)));
      continue;
    }
    // If the connection is gone, so is the transaction.
    Run({"ROLLBACK"}).IgnoreError();
    if (!committed.ok()) {
      const std::optional<Skip> skip = SkipFor(committed.status());
      if (!skip) return committed.status();
      // The failure names no group. Batches are halved until the one at fault is alone.
      if (batch.size() == 1) SetSkip(*batch.front(), skip);
    }
    batch_groups_ = std::max<size_t>(batch.size() / 2, 1);
    // If one write of a cycle is skipped, all of them are.
    for (const WriteGroup* group : batch) SetSkip(*group, SkipOf(*group));
    queue.insert(queue.begin(), batch.begin(), batch.end());
  }
  return any_committed;
}

Applier::Batch Applier::TakeBatch(std::deque<const WriteGroup*>& queue) const {
  Batch batch;
  for (size_t bytes = 0;
       !queue.empty() && batch.size() < batch_groups_ && bytes < kMaxTransactionBytes;
       queue.pop_front()) {
    const WriteGroup& group = *queue.front();
    if (SkipOf(group)) continue;
    if (!batch.empty() && !CanShareTransaction(*batch.front(), group)) break;
    batch.push_back(&group);
    bytes += WholeBytes(group);
  }
  return batch;
}

absl::StatusOr<bool> Applier::Transact(const Batch& shelved) {
  WholeGroups whole;
  for (const WriteGroup* group : shelved) RETURN_IF_ERROR(whole.Add(*group));
  const Batch& batch = whole.list();
  ASSIGN_OR_RETURN(bool sound, Write(batch));
  if (!sound) return false;
  // The rows are locked by now, so running out of memory has to end in a rollback too.
  RETURN_IF_ERROR(UnlessExhausted([&]() -> absl::Status {
    ASSIGN_OR_RETURN(sound, MayCommit(batch));
    return absl::OkStatus();
  }));
  if (sound) RETURN_IF_ERROR(Run({"COMMIT"}));
  return sound;
}

absl::StatusOr<bool> Applier::MayCommit(const Batch& batch) {
  std::map<const TargetTable*, std::vector<const RowWrite*>> by_table;
  for (const WriteGroup* group : batch) {
    for (const RowWrite* write : group->writes) by_table[write->table].push_back(write);
  }
  std::vector<PendingWrite> rows;
  for (const auto& [table, writes] : by_table) {
    ASSIGN_OR_RETURN(const bool sound, ReadBack(writes, rows));
    if (!sound) return false;
  }
  for (const auto& [table, writes] : by_table) {
    ASSIGN_OR_RETURN(const bool sound, CheckSource(writes));
    if (!sound) return false;
  }
  RETURN_IF_ERROR(guard_.BeforeCommit(rows));
  return true;
}

// The target's rows are locked while the source is read. So if the source stalls, this rolls back,
// waits for the source without the locks, and has the transaction tried again.
absl::StatusOr<bool> Applier::CheckSource(std::span<const RowWrite* const> writes) {
  absl::Duration& last_time = check_times_[writes.front()->table];
  const auto ask = [&](const std::stop_token& stop) {
    const absl::Time start = SteadyNow();
    auto outdated = guard_.FindOutdated(writes, stop);
    last_time = SteadyNow() - start;
    return outdated;
  };
  std::stop_source impatience;
  const std::stop_callback on_stop(stop_, [&] { impatience.request_stop(); });
  const std::jthread timer([&, limit = kMaxStall + 2 * last_time](const std::stop_token& done) {
    if (Sleep(limit, done)) impatience.request_stop();
  });
  auto outdated = ask(impatience.get_token());
  const bool stalled = !outdated.ok() && impatience.stop_requested();
  if (stalled && ++stalls_ > kMaxStalls)
    return Fail(Reason::kDatabaseUnavailable, "source: its reads keep stalling");
  if (stalled) {
    RETURN_IF_ERROR(Run({"ROLLBACK"}));
    outdated = ask(stop_);
  }
  // The caller would take some failures for the target's refusal of a row. One of the source's
  // has to end the run instead.
  if (!outdated.ok() && SkipFor(outdated.status()))
    return MakeFailure(Reason::kDatabaseUnavailable, MessageOf(outdated.status()));
  RETURN_IF_ERROR(outdated.status());
  for (const RowWrite* write : *outdated)
    write->finding->skip = {Skip::Why::kMoved, "the source's row has changed, or may be about to"};
  return !stalled && outdated->empty();
}

absl::StatusOr<bool> Applier::Write(const Batch& batch) {
  const Statements statements = BoundStatements(writer_, batch);
  RETURN_IF_ERROR(Run(writer_.Opening(NeedsOf(*batch.front()))));
  const absl::Time start = SteadyNow();
  std::vector<uint64_t> rows;
  const absl::Status ran = writer_.Run(statements.sql, rows);
  const absl::Duration took = SteadyNow() - start;
  if (took > kMaxWriteTime) batch_groups_ = std::max<size_t>(batch.size() / 2, 1);
  if (took < kMaxWriteTime / 2 && batch.size() == batch_groups_)
    batch_groups_ = std::min(2 * batch_groups_, kMaxBatchGroups);

  bool sound = true;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Statements::Expectation& expected = statements.expectations[i];
    if (rows[i] == expected.rows || SkipOf(*expected.group)) continue;
    SetSkip(*expected.group, SkipFor(expected));
    sound = false;
  }
  if (ran.ok()) return sound;
  const std::optional<Skip> skip = SkipFor(ran);
  if (!skip || rows.size() >= statements.sql.size()) return ran;
  // If an earlier statement matched no row, the refusal may be only a result of that, so the
  // refused group gets another try.
  if (sound) SetSkip(*statements.expectations[rows.size()].group, skip);
  return false;
}

absl::StatusOr<bool> Applier::ReadBack(std::span<const RowWrite* const> writes,
                                       std::vector<PendingWrite>& rows) {
  const TablePlan& plan = writes.front()->table->plan;
  std::vector<WantedRow> wanted;
  absl::flat_hash_map<const Finding*, uint64_t> copies;
  for (const RowWrite* write : writes) {
    wanted.push_back({write->finding->key, write->finding->stored_keys[kTarget]});
    copies[write->finding] = write->copies_after();
  }
  std::vector<std::string_view> keys;
  for (const WantedRow& row :
       std::span(wanted).first(plan.layout.key_width() > 0 ? wanted.size() : 0))
    keys.push_back(row.stored_key.empty() ? row.key : row.stored_key);
  RowCatcher catcher(plan, wanted, /*keep_values=*/true, pool_);
  ASSIGN_OR_RETURN(const bool found, writer_.Read(plan.whole_rows(), keys, catcher.Start()));
  if (!found) RETURN_IF_ERROR(writer_.Read(plan.whole_rows(), {}, catcher.Start()).status());

  bool sound = true;
  auto next = writes.begin();
  RETURN_IF_ERROR(catcher.Visit(/*writers_ended=*/true, [&](const CurrentRow& row) {
    const RowWrite& write = **next++;
    Finding& finding = *write.finding;
    const size_t stored_bytes = LeadingValues(row.values, plan.layout.read_order().size()).size();
    rows.push_back(
        {&write, std::string(write.after.empty() ? "" : row.values.substr(stored_bytes))});
    const bool is_exact = write.after.empty() || plan.layout.key_width() == 0 ||
                          finding.has_remedy(BlockingRow::Remedy::kPlaceholder) ||
                          (row.fingerprint == finding.states[kSource].fingerprint &&
                           StoresWhatWasSent(write, row.values.substr(0, stored_bytes)));
    if (row.copies == copies[&finding] && is_exact) return absl::OkStatus();
    sound = false;
    finding.skip =
        row.copies > copies[&finding] || write.after.empty()
            ? Skip{Skip::Why::kMoved, "the target's row has changed"}
            : Skip{Skip::Why::kInexact, "the target would not hold the row as it is written"};
    return absl::OkStatus();
  }));
  return sound;
}

absl::Status Applier::Run(const std::vector<std::string>& statements) {
  std::vector<BoundSql> plain;
  for (const std::string& sql : statements) plain.push_back({sql});
  std::vector<uint64_t> rows;
  return writer_.Run(plain, rows);
}

}  // namespace reckon::repair
