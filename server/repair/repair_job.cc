#include "server/repair/repair_job.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/repair/repair_url.h"
#include "server/jobs/node_catalogs.h"
#include "server/jobs/table_choice.h"
#include "server/repair/job_keys.h"
#include "server/repair/peer_comparer.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;
// For each table: OK, or why it cannot be compared.
using TableList = std::map<std::string, absl::Status>;

v1::ReconcileResponse OutcomeEvent(const repair::RunResult& result,
                                   const std::filesystem::path& undo_log) {
  v1::ReconcileResponse event;
  v1::RepairOutcome& outcome = *event.mutable_outcome();
  if (result.has_undo_log) outcome.set_undo_log(ValidUtf8(undo_log.string()));
  outcome.set_writing_seconds(absl::ToDoubleSeconds(result.writing_time));
  for (const auto& [sequence, past] : result.moved_sequences)
    (*outcome.mutable_moved_sequences())[ValidUtf8(sequence)] = past;
  for (const std::string& warning : result.warnings) outcome.add_warnings(ValidUtf8(warning));
  for (const std::string& each : result.not_compared)
    outcome.add_warnings(ValidUtf8("not compared: " + each));
  return event;
}

class RepairJob {
 public:
  RepairJob(const Fleet& fleet, DatabaseDataset& dataset, const Job& job)
      : fleet_(fleet),
        node_(fleet.node),
        peers_(fleet.peers),
        own_(dataset),
        config_(node_.config()),
        request_(job.Describe().repair()),
        dataset_(config_.datasets.at(request_.dataset())),
        undo_log_(job.undo_log()),
        stop_(job.stop()) {}

  absl::Status Run(const Job* earlier, const EventSink& sink) {
    if (earlier != nullptr) {
      ASSIGN_OR_RETURN(keys_, JobKeys::Read(*earlier, config_.node, stop_));
    }
    ASSIGN_OR_RETURN(const std::string source, ChooseSource());
    RETURN_IF_ERROR(CheckBothAreWhole(source));
    ASSIGN_OR_RETURN(const std::unique_ptr<Writer> writer,
                     repair::OpenRepairUrl(dataset_.url, dataset_.repair_url,
                                           {.fire_triggers = request_.fire_triggers(),
                                            .stop = stop_,
                                            .only_plans = !request_.apply()}));
    if (request_.apply()) RETURN_IF_ERROR(repair::CheckTakesWrites(*writer));

    SourceLink link(peers_, source, request_.dataset());
    const RepairSetting setting{node_, peers_, dataset_, own_, request_, source, link, stop_};
    ASSIGN_OR_RETURN(const std::vector<repair::TableToRepair> tables, ChooseTables(setting));
    const CatalogSources catalogs = CatalogSourcesOf(
        fleet_, {request_.dataset(), {source, config_.node}, paired_, !request_.tables().empty()},
        stop_);
    const repair::RunResult result =
        repair::Repair(tables, {*writer, own_.database(), node_.pool()}, LibraryOptions(catalogs),
                       NamingNodes(source, sink), stop_);
    absl::Status status = stop_.stop_requested() ? Cancelled() : result.status;
    status.Update(sink(OutcomeEvent(result, undo_log_)));
    return status;
  }

 private:
  absl::StatusOr<std::string> ChooseSource() {
    std::string named = request_.source();
    if (named.empty()) named = keys_ ? keys_->source : dataset_.source;
    if (named.empty() || named == config_.node) {
      return Fail(Reason::kBadInput,
                  "node {} would be its own source; call the node that is to be written to, and "
                  "name the other with --source",
                  config_.node);
    }
    v1::ReconcileRequest pair;
    pair.set_dataset(request_.dataset());
    pair.set_source(named);
    pair.add_targets(config_.node);
    RETURN_IF_ERROR(CheckRequest(config_, pair));
    ASSIGN_OR_RETURN(const Lineup lineup, ChooseLineup(node_, peers_, pair, stop_));
    if (!keys_ || keys_->source == lineup.source) return lineup.source;
    return Fail(Reason::kBadInput, "the source of job {} was {}, and not {}", request_.job(),
                keys_->source, lineup.source);
  }

  // A lone shard as the source would have the other shards' rows deleted here, and as the target
  // would be given them.
  absl::Status CheckBothAreWhole(const std::string& source) {
    if (std::ranges::count(WholePeers(config_), source) == 0) {
      return Fail(Reason::kBadInput,
                  "{} is one shard of a copy, and lacks the other shards' rows; repair from the "
                  "peer that lists them all",
                  source);
    }
    for (const auto& [name, addresses] : config_.peers) {
      if (addresses.size() == 1) continue;
      ASSIGN_OR_RETURN(const bool is_shard,
                       Within(fmt::format("this node may be a shard of {}", name),
                              peers_.Includes(name, node_.instance(), stop_)));
      if (!is_shard) continue;
      return Fail(Reason::kBadInput,
                  "node {} is one shard of {}, and nothing says which rows belong to it; use "
                  "`reckon repair SOURCE TARGET` with --filter",
                  config_.node, name);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<TableList> ListTables(const RepairSetting& setting) {
    if (!dataset_.table.empty()) return TableList{{dataset_.table, absl::OkStatus()}};
    ASSIGN_OR_RETURN(
        const v1::ListTablesResponse theirs,
        Within(setting.source, peers_.ListTables(setting.source, request_.dataset(), stop_)));
    ASSIGN_OR_RETURN(const Names ours, Within(config_.node, setting.dataset.ListTables(stop_)));
    TableList list;
    for (const TablePair& pair :
         PairTables(Names(theirs.tables().begin(), theirs.tables().end()), ours))
      list[pair.label] = pair.status();
    return list;
  }

  absl::Status CheckFitsEarlierJob(const std::set<std::string>& all,
                                   const std::set<std::string>& named) const {
    if (std::ranges::equal(request_.tables(), keys_->tables)) {
      const Names gone = keys_->report.OtherTables(all);
      if (gone.empty()) return absl::OkStatus();
      return Fail(Reason::kTableMissing, "job {} is about {}, which is not among the tables",
                  request_.job(), Quoted(gone.front()));
    }
    // The job's keys limit the rows that are written, but only its tables limit the sequences.
    if (!request_.sequences()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::set<std::string> seen, ChooseLabels(all, keys_->tables));
    if (std::ranges::includes(seen, named)) return absl::OkStatus();
    return Fail(Reason::kBadInput, "job {} did not look at all of these tables; make a new plan",
                request_.job());
  }

  // Keeps the tables that the request names, and that the earlier job has left open.
  absl::Status Narrow(TableList& list) {
    std::set<std::string> all;
    for (const auto& [label, status] : list) all.insert(label);
    ASSIGN_OR_RETURN(const std::set<std::string> named,
                     ChooseLabels(all, {request_.tables().begin(), request_.tables().end()}));
    for (const std::string& label : named) {
      if (list.at(label).ok()) paired_.push_back(ValidUtf8(label));
    }
    if (keys_) RETURN_IF_ERROR(CheckFitsEarlierJob(all, named));
    std::erase_if(list, [&](const auto& table) {
      return !named.contains(table.first) ||
             (keys_ && keys_->report.NameFor(table.first, table.first).empty());
    });
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<repair::TableToRepair>> ChooseTables(const RepairSetting& setting) {
    ASSIGN_OR_RETURN(TableList list, ListTables(setting));
    const auto paired =
        std::ranges::find_if(list, [](const auto& table) { return table.second.ok(); });
    if (paired != list.end())
      RETURN_IF_ERROR(
          setting.link.CheckServesRepairs(dataset_.table.empty() ? paired->first : "", stop_));
    RETURN_IF_ERROR(Narrow(list));
    std::vector<repair::TableToRepair> tables;
    for (const auto& [label, status] : list) {
      auto comparer = std::make_unique<PeerComparer>(setting, label, status);
      std::optional<repair::RowList> only;
      if (keys_) only = comparer->ListRows(*keys_);
      tables.push_back({std::move(comparer), std::move(only)});
    }
    return tables;
  }

  repair::Options LibraryOptions(const CatalogSources& catalogs) const {
    using Mode = repair::Options::Mode;
    return {.mode = request_.apply() ? Mode::kApply : Mode::kPlan,
            .deletes = request_.deletes(),
            .max_deletes =
                request_.has_max_deletes() ? std::optional(request_.max_deletes()) : std::nullopt,
            .fire_triggers = request_.fire_triggers(),
            .jobs = config_.max_connections,
            .undo_log = undo_log_,
            .sequences = request_.sequences() ? &catalogs : nullptr};
  }

  // The library knows nothing of nodes.
  EventSink NamingNodes(const std::string& source, const EventSink& sink) const {
    return [this, source, &sink](v1::ReconcileResponse event) {
      if (event.has_rows()) event.mutable_rows()->set_peer(config_.node);
      if (event.has_summary()) {
        event.mutable_summary()->set_peer(config_.node);
        event.mutable_summary()->set_source_node(source);
      }
      return sink(event);
    };
  }

  const Fleet& fleet_;
  Node& node_;
  Peers& peers_;
  DatabaseDataset& own_;
  const Config& config_;
  const v1::RepairRequest request_;
  const DatasetConfig& dataset_;
  const std::filesystem::path undo_log_;
  const std::stop_token stop_;
  std::optional<JobKeys> keys_;
  // The tables that the request names and that both nodes have.
  Names paired_;
};

}  // namespace

absl::Status RunRepairJob(const Fleet& fleet, DatabaseDataset& dataset, const Job& job,
                          const Job* earlier, const EventSink& sink) {
  return RepairJob(fleet, dataset, job).Run(earlier, sink);
}

}  // namespace reckon
