#include "client/repair/applier.h"

#include <map>
#include <thread>

#include "client/repair/fitting.h"
#include "client/repair/statements.h"
#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/source/role.h"
#include "common/table/row_catcher.h"

namespace reckon {
namespace {

constexpr size_t kMaxBatchUnits = 2000;
constexpr size_t kMaxBatchBytes = 8 << 20;
// A tenth of PostgreSQL's deadlock_timeout, as it is by default.
constexpr absl::Duration kMaxWriteTime = absl::Milliseconds(100);
constexpr absl::Duration kMaxStall = absl::Milliseconds(300);
constexpr int kMaxStalls = 20;
// A refusal may be due to a constraint whose order is not known, or a lock that is soon gone.
constexpr int kMaxPasses = 5;
constexpr absl::Duration kLockPause = absl::Milliseconds(200);

// The units of a transaction learn of a skip through their findings.
std::optional<Skip> SkipOf(const Unit& unit) {
  for (const Change* change : unit.changes) {
    if (change->finding->skip) return change->finding->skip;
  }
  return std::nullopt;
}

void SetSkip(const Unit& unit, const std::optional<Skip>& skip) {
  for (const Change* change : unit.changes) change->finding->skip = skip;
}

// Nothing for a failure that is not about the rows.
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

absl::Status Applier::Apply(std::span<const Unit> units) {
  std::deque<const Unit*> queue;
  for (const Unit& unit : units) queue.push_back(&unit);
  done_ = 0;
  total_ = units.size();
  for (int pass = 1; !queue.empty(); ++pass) {
    std::map<const Finding*, uint64_t> written;
    for (const Unit* unit : queue) {
      // The copies of a row are written in turn, so the count says which are left.
      const Finding* finding = unit->changes.front()->finding;
      if (finding->changes() > 1) written.emplace(finding, finding->written);
    }
    ASSIGN_OR_RETURN(const bool committed, RunPass(queue));
    bool locked = false;
    std::erase_if(queue, [&](const Unit* unit) {
      const std::optional<Skip> skip = SkipOf(*unit);
      const Finding* finding = unit->changes.front()->finding;
      if (const auto copies = written.find(finding);
          copies != written.end() && copies->second++ < finding->written)
        return true;
      locked = locked || (skip && skip->why == Skip::Why::kLocked);
      return !skip || skip->why == Skip::Why::kMoved || skip->why == Skip::Why::kInexact;
    });
    if (pass == kMaxPasses || (!committed && !locked)) break;
    if (locked && !Sleep(pass * kLockPause, stop_)) return Cancelled();
    for (const Unit* unit : queue) SetSkip(*unit, std::nullopt);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Applier::RunPass(std::deque<const Unit*> queue) {
  bool any_committed = false;
  for (Batch batch; !(batch = TakeBatch(queue)).empty();) {
    if (stop_.stop_requested()) return Cancelled();
    const absl::StatusOr<bool> committed = Transact(batch);
    if (committed.value_or(false)) {
      any_committed = true;
      stalls_ = 0;
      for (const Unit* unit : batch) {
        for (const Change* change : unit->changes) ++change->finding->written;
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
      // Which unit is at fault shows once the batches are small enough.
      if (batch.size() == 1) SetSkip(*batch.front(), skip);
    }
    batch_units_ = std::max<size_t>(batch.size() / 2, 1);
    // The changes of a knot are skipped together.
    for (const Unit* unit : batch) SetSkip(*unit, SkipOf(*unit));
    queue.insert(queue.begin(), batch.begin(), batch.end());
  }
  return any_committed;
}

Applier::Batch Applier::TakeBatch(std::deque<const Unit*>& queue) const {
  Batch batch;
  for (size_t bytes = 0; !queue.empty() && batch.size() < batch_units_ && bytes < kMaxBatchBytes;
       queue.pop_front()) {
    const Unit& unit = *queue.front();
    if (SkipOf(unit)) continue;
    if (!batch.empty() && !CanShareTransaction(*batch.front(), unit)) break;
    batch.push_back(&unit);
    bytes += unit.changes.front()->before.size() + unit.changes.front()->after.size();
  }
  return batch;
}

absl::StatusOr<bool> Applier::Transact(const Batch& batch) {
  ASSIGN_OR_RETURN(bool sound, Write(batch));
  if (!sound) return false;
  std::map<const TargetTable*, std::vector<const Change*>> by_table;
  for (const Unit* unit : batch) {
    for (const Change* change : unit->changes) by_table[change->table].push_back(change);
  }
  std::vector<Written> rows;
  for (const auto& [table, changes] : by_table) {
    ASSIGN_OR_RETURN(sound, ReadBack(changes, rows));
    if (!sound) return false;
  }
  for (const auto& [table, changes] : by_table) {
    ASSIGN_OR_RETURN(sound, AskWitness(changes));
    if (!sound) return false;
  }
  RETURN_IF_ERROR(witness_.BeforeCommit(rows));
  RETURN_IF_ERROR(Run({"COMMIT"}));
  return true;
}

// The target's rows are locked meanwhile. A source that stalls is waited for without them.
absl::StatusOr<bool> Applier::AskWitness(std::span<const Change* const> changes) {
  absl::Duration& last_time = witness_times_[changes.front()->table];
  const auto ask = [&](const std::stop_token& stop) {
    const absl::Time start = SteadyNow();
    auto outdated = witness_.FindOutdated(changes, stop);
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
  // The target's refusals are about rows, but the source's end the run.
  if (!outdated.ok() && !stop_.stop_requested())
    return Fail(Reason::kDatabaseUnavailable, "source: {}", MessageOf(outdated.status()));
  RETURN_IF_ERROR(outdated.status());
  for (const Change* change : *outdated)
    change->finding->skip = {Skip::Why::kMoved, "the source's row has changed, or may be about to"};
  return !stalled && outdated->empty();
}

absl::StatusOr<bool> Applier::Write(const Batch& batch) {
  const Statements statements = BoundStatements(writer_, batch);
  RETURN_IF_ERROR(Run(writer_.Opening(NeedsOf(*batch.front()))));
  const absl::Time start = SteadyNow();
  std::vector<uint64_t> rows;
  const absl::Status ran = writer_.Run(statements.sql, rows);
  const absl::Duration took = SteadyNow() - start;
  if (took > kMaxWriteTime) batch_units_ = std::max<size_t>(batch.size() / 2, 1);
  if (took < kMaxWriteTime / 2 && batch.size() == batch_units_)
    batch_units_ = std::min(2 * batch_units_, kMaxBatchUnits);

  bool sound = true;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Statements::Expectation& expected = statements.expectations[i];
    if (rows[i] == expected.rows || SkipOf(*expected.unit)) continue;
    SetSkip(*expected.unit, SkipFor(expected));
    sound = false;
  }
  if (ran.ok()) return sound;
  const std::optional<Skip> skip = SkipFor(ran);
  if (!skip || rows.size() >= statements.sql.size()) return ran;
  // Otherwise the refusal may only follow from an earlier statement's having done nothing.
  if (sound) SetSkip(*statements.expectations[rows.size()].unit, skip);
  return false;
}

absl::StatusOr<bool> Applier::ReadBack(std::span<const Change* const> changes,
                                       std::vector<Written>& rows) {
  const TablePlan& plan = changes.front()->table->plan;
  std::vector<WantedRow> wanted;
  std::map<const Finding*, uint64_t> copies;
  for (const Change* change : changes) {
    wanted.push_back({change->finding->key, change->finding->stored_keys[kTarget]});
    copies[change->finding] = change->copies_after();
  }
  std::vector<std::string_view> keys;
  for (const WantedRow& row :
       std::span(wanted).first(plan.layout.key_width() > 0 ? wanted.size() : 0))
    keys.push_back(row.stored_key.empty() ? row.key : row.stored_key);
  RowCatcher catcher(plan, wanted, /*keep_values=*/true, pool_);
  ASSIGN_OR_RETURN(const bool found, writer_.Read(plan.whole_rows(), keys, catcher.Start()));
  if (!found) RETURN_IF_ERROR(writer_.Read(plan.whole_rows(), {}, catcher.Start()).status());

  bool sound = true;
  auto next = changes.begin();
  RETURN_IF_ERROR(catcher.Visit(/*writers_ended=*/true, [&](const CurrentRow& row) {
    const Change& change = **next++;
    Finding& finding = *change.finding;
    const size_t stored_bytes = LeadingValues(row.values, plan.layout.read_order().size()).size();
    rows.push_back(
        {&change, std::string(change.after.empty() ? "" : row.values.substr(stored_bytes))});
    const bool is_exact = change.after.empty() || plan.layout.key_width() == 0 ||
                          (row.fingerprint == finding.states[kSource].fingerprint &&
                           HoldsWhatWasSent(change, row.values.substr(0, stored_bytes)));
    if (row.copies == copies[&finding] && is_exact) return absl::OkStatus();
    sound = false;
    finding.skip =
        row.copies > copies[&finding] || change.after.empty()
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

}  // namespace reckon
