#include <map>

#include "client/commands.h"
#include "client/repair/fitting.h"
#include "client/repair/ordering.h"
#include "client/repair/table_work.h"
#include "client/repair/undo_log.h"
#include "client/repair/verbatim_rows.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/row/row_encoder.h"
#include "common/source/engine.h"
#include "common/source/topology_text.h"

namespace reckon {
namespace {

// All that a repair did to one row. In the findings of an undo, the source is the row as it was.
struct Trail {
  std::string original;
  std::string repaired;
  uint64_t original_copies = 0;
  // In a table with no key, the count that is furthest from the original.
  uint64_t repaired_copies = 0;
};

// The undo of one table. What it is given must outlive it.
class TableUndo {
 public:
  TableUndo(const UndoLog::Table& logged, DatabasePool& database, PagePool& pool, TableWork& work,
            const std::stop_token& stop)
      : logged_(logged), database_(database), pool_(pool), work_(work), stop_(stop) {}

  absl::Status Plan(Writer& writer, bool fire_triggers, std::vector<Change>& changes) {
    ASSIGN_OR_RETURN(TablePlan plan, Describe());
    ASSIGN_OR_RETURN(work_.target, TargetTable::Open(writer, std::move(plan), fire_triggers));
    RETURN_IF_ERROR(FollowTrails());
    std::deque<Finding> all;
    std::vector<Finding*> wanted;
    for (const auto& [key, trail] : trails_) wanted.push_back(&all.emplace_back(Finding{key}));
    TableReader reader(database_, work_.target->plan, pool_, stop_);
    ASSIGN_OR_RETURN(const std::vector<VerbatimRow> rows, ReadVerbatim(reader, kTarget, wanted));

    const RowDescriber describer(layout().schema());
    std::vector<std::pair<Finding, const VerbatimRow*>> open;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (Examine(describer, rows[i], all[i])) open.emplace_back(std::move(all[i]), &rows[i]);
    }
    std::ranges::sort(open, {},
                      [](const auto& each) { return std::string_view(each.first.order); });
    for (auto& [finding, row] : open)
      AddChanges(*row, work_.findings.emplace_back(std::move(finding)), changes);
    return absl::OkStatus();
  }

 private:
  const Layout& layout() const { return work_.target->plan.layout; }
  size_t width() const { return layout().read_order().size(); }
  std::string Stored(std::string_view verbatim) const {
    return verbatim.empty() ? "" : ScannedRow(*work_.target, SplitValues(verbatim), width());
  }

  // Even with no rules, an amount of money may not be what is stored for it. That cannot fail.
  std::string Canonical(std::string_view stored) const {
    ByteWriter row;
    if (!stored.empty()) layout().Convert(stored, row).IgnoreError();
    return std::string(row.view());
  }

  absl::StatusOr<TablePlan> Describe() const {
    const v1::UndoTable& definition = logged_.definition;
    const TableView table{{definition.schema(), definition.name()}};
    ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop_));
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

  // A row may have been written in several rounds, and logged for a commit that failed.
  absl::Status FollowTrails() {
    RowEncoder encoder(layout(), work_.target->plan.hasher);
    for (const v1::UndoTransaction::Row& row : logged_.rows) {
      const std::string stored = Stored(row.before().empty() ? row.after() : row.before());
      RETURN_IF_ERROR(encoder.Encode(stored));
      const Change change{.before = row.before(), .after = row.after(), .copies = row.copies()};
      const Trail step{change.before, change.after, change.copies, change.copies_after()};
      Trail& trail = trails_.try_emplace(std::string(encoder.key()), step).first->second;
      if (layout().key_width() == 0) {
        trail.repaired_copies = change.after.empty()
                                    ? std::min(trail.repaired_copies, step.repaired_copies)
                                    : std::max(trail.repaired_copies, step.repaired_copies);
      } else if (trail.repaired == step.original) {
        trail.repaired = step.repaired;
      } else {
        trail = step;
      }
    }
    return absl::OkStatus();
  }

  // Completes the finding. Returns false if the row is as it was before the repair.
  bool Examine(const RowDescriber& describer, const VerbatimRow& row, Finding& finding) const {
    const Trail& trail = trails_.at(finding.key);
    const bool has_key = layout().key_width() > 0;
    const std::string original =
        Canonical(Stored(has_key || !trail.original.empty() ? trail.original : trail.repaired));
    const std::string_view stored = LeadingValues(row.values, width());
    const std::string current = Canonical(stored);
    finding.stored_keys[kTarget] = ScannedRow(
        *work_.target, SplitValues(trail.original.empty() ? trail.repaired : trail.original),
        layout().key_width());
    const Hasher& hasher = work_.target->plan.hasher;
    finding.states = {RowState{trail.original_copies, hasher.FingerprintOf(original)}, row.state};
    if (row.state.copies == trail.original_copies && (row.state.copies == 0 || current == original))
      return false;
    finding.description =
        describer
            .Describe(finding.key, {.copies = trail.original_copies, .values = original},
                      {.copies = row.state.copies, .values = current})
            .SerializeAsString();
    ByteWriter order;
    describer.WriteOrder(finding.key, original, order);
    finding.order = order.view();
    const auto [fewest, most] = std::minmax(trail.original_copies, trail.repaired_copies);
    if (has_key ? row.values.substr(stored.size()) != trail.repaired
                : row.state.copies < fewest || row.state.copies > most)
      finding.skip = {Skip::Why::kMoved, "the row has changed since the repair"};
    return true;
  }

  void AddChanges(const VerbatimRow& row, Finding& finding, std::vector<Change>& changes) const {
    if (finding.skip) return;
    const Trail& trail = trails_.at(finding.key);
    Change change{&*work_.target, &finding, trail.repaired, trail.original, row.state.copies};
    for (uint64_t copy = 0; copy < finding.changes(); ++copy)
      change.copies = changes.emplace_back(change).copies_after();
  }

  const UndoLog::Table& logged_;
  DatabasePool& database_;
  PagePool& pool_;
  TableWork& work_;
  const std::stop_token& stop_;
  // By key.
  std::map<std::string, Trail> trails_;
};

// An undo has no source to look at, and is itself undone by repairing again.
class NoWitness final : public Witness {
  absl::StatusOr<std::vector<const Change*>> FindOutdated(
      std::span<const Change* const> /*changes*/, const std::stop_token& /*stop*/) override {
    return std::vector<const Change*>();
  }
  absl::Status BeforeCommit(std::span<const Written> /*rows*/) override { return absl::OkStatus(); }
};

// With no source to look at, nothing shows whether replication is about to deliver the same key.
absl::Status CheckReplication(DatabasePool& pool, std::span<const Change> changes,
                              const std::stop_token& stop) {
  const auto insert = std::ranges::find(changes, Change::Kind::kInsert, &Change::kind);
  if (insert == changes.end()) return absl::OkStatus();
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

absl::Status RunUndo(const UndoOptions& options, const EventSink& sink, RunNotes& notes,
                     const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const UndoLog log, UndoLog::Load(options.log));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Writer> writer,
      Within("target", OpenWriter(options.url, {options.fire_triggers, stop, /*restores=*/true})));
  const Dialect& dialect = writer->dialect();
  if (!dialect.read_only.empty())
    return Fail(Reason::kAccessDenied, "the target {}", dialect.read_only);
  if (!log.tables.empty() && log.target != dialect.identity && !options.any_target) {
    return Fail(
        Reason::kBadInput,
        "the log is for {}, and this is {}; if the database has only moved, give --any-target",
        log.target, dialect.identity);
  }
  notes.may_be_empty = true;
  if (!log.whole)
    PrintError("the log has no end mark: the repair was cut short, or else the file was");

  DatabasePool database(options.url, 1);
  PagePool pool(kDefaultMemoryBytes, SpillFolder());
  std::deque<TableWork> tables;
  std::vector<Change> changes;
  for (const UndoLog::Table& logged : log.tables) {
    TableWork& work = tables.emplace_back();
    work.summary.set_table(ValidUtf8(logged.definition.label()));
    work.GiveUp(TableUndo(logged, database, pool, work, stop)
                    .Plan(*writer, options.fire_triggers, changes));
  }
  if (!options.assume_drained) RETURN_IF_ERROR(CheckReplication(database, changes, stop));
  const auto stays_local = [](const UndoLog::Table& each) { return each.definition.stays_local(); };
  if (std::ranges::any_of(log.tables, stays_local)) RETURN_IF_ERROR(writer->KeepWritesLocal());
  NoWitness witness;
  absl::Status status = Applier(*writer, witness, pool, sink, stop).Apply(Order(changes));
  for (const TableWork& work : tables) status.Update(ReportWork(work, v1::Repair::MODE_UNDO, sink));
  return status;
}

}  // namespace reckon
