#include "common/repair/undo.h"

#include <map>

#include "common/base/exhaustion.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/repair/applier.h"
#include "common/repair/ordering.h"
#include "common/repair/shelved_writes.h"
#include "common/repair/stored_form.h"
#include "common/repair/table_work.h"
#include "common/repair/verbatim_rows.h"
#include "common/row/row_encoder.h"
#include "common/source/topology_text.h"

namespace reckon::repair {
namespace {

// All that a repair did to one row: its verbatim values before the first write and after the last,
// which are on the log's shelf.
struct RowHistory {
  Shelf::Place original;
  Shelf::Place repaired;
  uint64_t original_copies = 0;
  // In a table with no key, the logged number of copies that is furthest from the original one.
  uint64_t repaired_copies = 0;
};

// Plans the undo of one table. In its findings, the row as it was before the repair plays the part
// of the source. What it is given must outlive it.
class TableUndo {
 public:
  TableUndo(const UndoLog& log, const UndoLog::Table& logged, const Target& target, TableWork& work,
            const std::stop_token& stop)
      : log_(log.shelf), logged_(logged), target_(target), work_(work), stop_(stop) {}

  absl::Status Plan(bool fire_triggers, std::vector<RowWrite>& writes) {
    ASSIGN_OR_RETURN(TablePlan plan, Describe());
    ASSIGN_OR_RETURN(work_.target,
                     TargetTable::Open(target_.writer, std::move(plan), fire_triggers));
    RETURN_IF_ERROR(ReadHistories());
    std::deque<Finding> all;
    std::vector<Finding*> wanted;
    for (const auto& [key, history] : histories_) {
      wanted.push_back(&all.emplace_back(
          Finding{.key = key, .bytes = history.original.size + history.repaired.size}));
    }
    const RowDescriber describer(layout().schema());
    FindingSorter sorter(target_.pool);
    TableReader reader(target_.database, work_.target->plan, target_.pool, stop_);
    RETURN_IF_ERROR(
        ReadVerbatim(reader, kTarget, wanted, [&](Finding& finding, const VerbatimRow& row) {
          return Examine(describer, row, std::move(finding), sorter);
        }));
    RETURN_IF_ERROR(sorter.Sort(work_.findings));
    for (Finding& finding : work_.findings) RETURN_IF_ERROR(AddWrites(finding, writes));
    return absl::OkStatus();
  }

 private:
  const Layout& layout() const { return work_.target->plan.layout; }
  size_t width() const { return layout().read_order().size(); }
  std::string Stored(std::string_view verbatim) const {
    return verbatim.empty() ? "" : ScannedRow(*work_.target, SplitValues(verbatim), width());
  }

  // An undo has no rules, so the only conversion left is the scaling of money, which cannot fail.
  std::string Canonical(std::string_view stored) const {
    ByteWriter row;
    if (!stored.empty()) layout().Convert(stored, row).IgnoreError();
    return std::string(row.view());
  }

  absl::StatusOr<TablePlan> Describe() const {
    const v1::UndoTable& definition = logged_.definition;
    const TableView table{{definition.schema(), definition.name()}};
    ASSIGN_OR_RETURN(const auto database, target_.database.Borrow(stop_));
    ASSIGN_OR_RETURN(const TableInfo info, database->Describe(table, stop_));
    const auto is_same = [](const Column& now, const v1::UndoTable::Column& then) {
      return now.name == then.name() && NameOf(now.type) == then.type();
    };
    if (!std::ranges::equal(info.schema.columns, definition.columns(), is_same))
      return Fail(Reason::kSchemaChanged, "the table's columns have changed since the repair");
    Rules rules;
    for (const uint32_t column : definition.key())
      rules.key.push_back(info.schema.columns[column].name);
    for (const v1::UndoTable::Column& column : definition.columns()) {
      if (!column.compared()) rules.exclude.push_back(column.name());
    }
    ASSIGN_OR_RETURN(Layout layout, Layout::Make(info.schema, rules));
    if (layout.key_width() != rules.key.size())
      return Fail(Reason::kSchemaChanged, "the table's key has changed since the repair");
    return TablePlan{table, std::move(layout), Hasher(Random<Seed>(), HashAlgorithm::kSha256)};
  }

  // Joins the log's entries for each row. A row may have been written in several rounds. If an
  // entry does not begin where the one before it ended, that one was never committed or was
  // overwritten, and the history starts anew.
  absl::Status ReadHistories() {
    RowEncoder encoder(layout(), work_.target->plan.hasher);
    for (const UndoLog::Row& row : logged_.rows) {
      RowWrite write{.copies = row.copies};
      ASSIGN_OR_RETURN(write.before, log_.Copy(row.before));
      ASSIGN_OR_RETURN(write.after, log_.Copy(row.after));
      const std::string stored = Stored(write.before.empty() ? write.after : write.before);
      RETURN_IF_ERROR(encoder.Encode(stored));
      const RowHistory step{row.before, row.after, write.copies, write.copies_after()};
      const auto [entry, is_first] = histories_.try_emplace(std::string(encoder.key()), step);
      if (is_first) continue;
      RowHistory& history = entry->second;
      ASSIGN_OR_RETURN(const std::string repaired, log_.Copy(history.repaired));
      if (layout().key_width() == 0) {
        history.repaired_copies = write.after.empty()
                                      ? std::min(history.repaired_copies, step.repaired_copies)
                                      : std::max(history.repaired_copies, step.repaired_copies);
      } else if (repaired == write.before) {
        history.repaired = step.repaired;
      } else {
        history = step;
      }
    }
    return absl::OkStatus();
  }

  // Completes the finding and adds it to the work, unless the row is as it was before the repair.
  absl::Status Examine(const RowDescriber& describer, const VerbatimRow& row, Finding finding,
                       FindingSorter& sorter) {
    const RowHistory& history = histories_.at(finding.key);
    ASSIGN_OR_RETURN(const std::string before, log_.Copy(history.original));
    ASSIGN_OR_RETURN(const std::string after, log_.Copy(history.repaired));
    const bool has_key = layout().key_width() > 0;
    const std::string original = Canonical(Stored(has_key || !before.empty() ? before : after));
    const std::string_view stored = LeadingValues(row.values, width());
    const std::string current = Canonical(stored);
    if (row.state.copies == history.original_copies &&
        (row.state.copies == 0 || current == original))
      return absl::OkStatus();
    finding.stored_keys[kTarget] = ScannedRow(
        *work_.target, SplitValues(before.empty() ? after : before), layout().key_width());
    const Hasher& hasher = work_.target->plan.hasher;
    finding.states = {RowState{history.original_copies, hasher.FingerprintOf(original)}, row.state};
    const auto [fewest, most] = std::minmax(history.original_copies, history.repaired_copies);
    if (has_key ? row.values.substr(stored.size()) != after
                : row.state.copies < fewest || row.state.copies > most)
      finding.skip = {Skip::Why::kMoved, "the row has changed since the repair"};
    RETURN_IF_ERROR(sorter.Note(describer, finding.key, original));
    const v1::Row description =
        describer.Describe(finding.key, {.copies = history.original_copies, .values = original},
                           {.copies = row.state.copies, .values = current});
    return work_.Add(std::move(finding), description);
  }

  absl::Status AddWrites(Finding& finding, std::vector<RowWrite>& writes) {
    if (finding.skip) return absl::OkStatus();
    const RowHistory& history = histories_.at(finding.key);
    RowWrite write{
        .table = &*work_.target, .finding = &finding, .copies = finding.states[kTarget].copies};
    ASSIGN_OR_RETURN(write.before, log_.Copy(history.repaired));
    ASSIGN_OR_RETURN(write.after, log_.Copy(history.original));
    return AddShelved(std::move(write), work_.shelf, writes);
  }

  const Shelf& log_;
  const UndoLog::Table& logged_;
  const Target& target_;
  TableWork& work_;
  const std::stop_token& stop_;
  // By key.
  std::map<std::string, RowHistory> histories_;
};

// An undo has no source to look at. It keeps no log either, since repairing again takes it back.
class NoGuard final : public CommitGuard {
  absl::StatusOr<std::vector<const RowWrite*>> FindOutdated(
      std::span<const RowWrite* const> /*writes*/, const std::stop_token& /*stop*/) override {
    return std::vector<const RowWrite*>();
  }
  absl::Status BeforeCommit(std::span<const PendingWrite> /*rows*/) override {
    return absl::OkStatus();
  }
};

// Refuses to put deleted rows back on a replica. With no source to look at, nothing shows whether
// replication is about to insert the same key.
absl::Status CheckReplication(DatabasePool& pool, std::span<const RowWrite> writes,
                              const std::stop_token& stop) {
  const auto insert = std::ranges::find(writes, RowWrite::Kind::kInsert, &RowWrite::kind);
  if (insert == writes.end()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto database, pool.Borrow(stop));
  ASSIGN_OR_RETURN(const v1::Position position,
                   database->ReadPosition(insert->table->plan.table, stop));
  const Inflow inflow = InflowOf(position);
  if (inflow.from == Inflow::From::kNothing) return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "nothing was written: the target {}, and on a replica a deleted row that is put back "
              "stops replication if the source inserts its key; to go on, give --assume-drained{}",
              DescribeInflow(inflow.from, kTarget), DescribeMissingGrant(inflow, "the target"));
}

}  // namespace

absl::Status Undo(const UndoLog& log, const Target& target, const UndoOptions& options,
                  const EventSink& sink, const std::stop_token& stop) {
  Writer& writer = target.writer;
  RETURN_IF_ERROR(CheckTakesWrites(writer));
  const std::string& identity = writer.dialect().identity;
  if (!log.tables.empty() && log.target != identity && !options.any_target) {
    return Fail(
        Reason::kBadInput,
        "the log is for {}, and this is {}; if the database has only moved, give --any-target",
        log.target, identity);
  }

  std::deque<TableWork> tables;
  std::vector<RowWrite> writes;
  for (const UndoLog::Table& logged : log.tables) {
    TableWork& work = tables.emplace_back(target.pool);
    work.summary.set_table(ValidUtf8(logged.definition.label()));
    const size_t known = writes.size();
    work.GiveUp(TableUndo(log, logged, target, work, stop).Plan(options.fire_triggers, writes));
    if (!work.is_writable()) writes.resize(known);
  }
  if (!options.assume_drained) RETURN_IF_ERROR(CheckReplication(target.database, writes, stop));
  const auto stays_local = [](const UndoLog::Table& each) { return each.definition.stays_local(); };
  if (std::ranges::any_of(log.tables, stays_local)) RETURN_IF_ERROR(writer.KeepWritesLocal());
  NoGuard guard;
  absl::Status status = UnlessExhausted(
      [&] { return Applier(writer, guard, target.pool, sink, stop).Apply(OrderWrites(writes)); });
  for (const TableWork& work : tables) status.Update(ReportWork(work, v1::Repair::MODE_UNDO, sink));
  return status;
}

}  // namespace reckon::repair
