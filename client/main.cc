// The command line. Each command's work is in the file of its name.

#include <CLI/CLI.hpp>

#include <functional>
#include <map>

#include "client/check.h"
#include "client/commands.h"
#include "client/diff/command_line.h"
#include "client/diff/diff.h"
#include "client/init/init.h"
#include "client/output/run_report.h"
#include "client/repair/command_line.h"
#include "client/repair/commands.h"
#include "client/repair/through_daemon.h"
#include "common/base/exhaustion.h"
#include "common/base/signals.h"
#include "common/base/tuning.h"
#include "common/base/units.h"
#include "common/base/version.h"
#include "common/compare/comparison.h"
#include "common/protocol/messages.h"

namespace reckon {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", Version());
    app_.require_subcommand(1);
    app_.fallthrough();
    app_.footer("Exit status: 0 same, 1 different, 2 incomplete or an error.");
    AddEndpoint();
    AddDiff();
    AddRepair();
    AddUndo();
    AddCheck();
    AddReconcile();
    AddJobs();
    AddStatus();
    AddRefresh();
    AddIngest();
    AddUnfollow();
    AddInit();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return error.get_exit_code() == 0 ? app_.exit(error) : Refuse(error, {argv, argv + argc});
    }
    const CLI::App* chosen = &app_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    return commands_.at(chosen)(StopOnSignals());
  }

 private:
  using Command = std::function<int(const std::stop_token&)>;

  CLI::App& Add(const std::string& name, const std::string& help, Command command,
                CLI::App* parent = nullptr) {
    CLI::App* const app = (parent != nullptr ? parent : &app_)->add_subcommand(name, help);
    commands_[app] = std::move(command);
    return *app;
  }

  static int ExitFor(const absl::Status& status) {
    if (status.ok()) return 0;
    PrintError(WithWayOut(MessageOf(status)));
    return kExitIncomplete;
  }

  // A program that asked for jsonl gets its closing line, even now.
  static int Refuse(const CLI::ParseError& error, const std::vector<std::string>& arguments) {
    const bool jsonl = std::ranges::any_of(arguments, [](const std::string& argument) {
      return argument == "jsonl" || argument == "--format=jsonl";
    });
    // CLI11 would quote the surplus arguments, and one of them may hold a password.
    const bool surplus = error.get_name() == "ExtrasError" ||
                         std::string(error.what()).find("://") != std::string::npos;
    const auto unknown = std::ranges::find_if(arguments, [&](const std::string& argument) {
      return argument.starts_with('-') &&
             (error.what() + std::string(" ")).find(" " + argument + " ") != std::string::npos;
    });
    std::string message = surplus ? "an argument is out of place" : error.what();
    if (surplus && unknown != arguments.end()) {
      message = "there is no option " + unknown->substr(0, unknown->find('='));
    }
    return ReportRun({jsonl ? Format::kJsonl : Format::kText}, [&](const EventSink&, RunNotes&) {
      return Fail(Reason::kBadInput, "{}; see --help", message);
    });
  }

  void AddEndpoint() {
    app_.add_option("--endpoint", endpoint_.address, "The daemon: unix:PATH or HOST:PORT")
        ->envname("RECKON_ENDPOINT")
        ->capture_default_str()
        ->type_name("ADDRESS");
    app_.add_option("--tls-dir", endpoint_.tls_folder, "For TCP: holds ca.crt, tls.crt and tls.key")
        ->envname("RECKON_TLS_DIR")
        ->type_name("FOLDER");
    app_.add_option("--tls-ca", endpoint_.tls.ca, "In place of ca.crt")->type_name("FILE");
    app_.add_option("--tls-cert", endpoint_.tls.cert, "In place of tls.crt")->type_name("FILE");
    app_.add_option("--tls-key", endpoint_.tls.key, "In place of tls.key")->type_name("FILE");
  }

  void AddFormat(CLI::App& command) {
    AddChoice(command, "--format", {{"text", Format::kText}, {"jsonl", Format::kJsonl}}, format_,
              "For people, or for programs");
  }

  void AddReportOptions(CLI::App& command) {
    AddChoice(command, "--format",
              {{"text", Format::kText}, {"jsonl", Format::kJsonl}, {"csv", Format::kCsv}}, format_,
              "For people, programs or spreadsheets");
    AddParsed(command, "--limit", ParseCount, Into(diff_.limit), "N",
              "Print at most this many rows of each table");
    command.add_flag_callback(
        "--summary", [this] { diff_.limit = 0; }, "Print no rows");
  }

  void AddComparisonOptions(CLI::App& command) {
    AddChoice(command, "--strategy",
              {{"auto", v1::STRATEGY_UNSPECIFIED},
               {"merkle", v1::STRATEGY_MERKLE},
               {"buckets", v1::STRATEGY_BUCKETS},
               {"iblt", v1::STRATEGY_IBLT},
               {"detail", v1::STRATEGY_DETAIL}},
              diff_.strategy, "A step that must be taken; each gives the same answer");
    command.add_flag("--strong", diff_.strong, "Also compare each bucket's SHA-256");
    AddTableOptions(command, TableOption::Group::kWaiting, diff_.settings);
    AddReportOptions(command);
  }

  void AddInspectionOptions(CLI::App& command) {
    command.add_flag("--definitions", diff_.definitions,
                     "Also compare columns, indexes, constraints, views and the like");
    command.add_flag("--sequences", diff_.sequences,
                     "A sequence that is behind its keys or the source's is a difference");
  }

  void AddCheck() {
    CLI::App& check =
        Add("check", "Say what stands in the way of a comparison, without a scan",
            [this](const auto& stop) {
              const CheckOutput output{format_, sql_only_};
              if (!config_file_.empty()) return ExitFor(CheckConfig(config_file_, output, stop));
              if (diff_.urls[kTarget].empty())
                return ExitFor(Fail(Reason::kBadInput, "give SOURCE and TARGET, or --config"));
              return ExitFor(CheckDatabases(diff_, output, stop));
            });
    AddSelectionOptions(check, /*urls_required=*/false, diff_);
    check.add_option("--config", config_file_, "A daemon's config, in place of two databases")
        ->type_name("FILE")
        ->excludes("SOURCE");
    AddFormat(check);
    check.add_flag("--sql", sql_only_, "Print only the SQL that removes the obstacles")
        ->excludes("--format");
  }

  void AddUnfollow() {
    CLI::App& unfollow = Add("unfollow", "Drop the slots and publications that Reckon made",
                             [this](const auto& stop) {
                               return ExitFor(RunUnfollow(diff_.urls[kSource], config_file_, stop));
                             });
    unfollow.add_option("URL", diff_.urls[kSource], "A database: those of every node");
    unfollow.add_option("--config", config_file_, "A daemon's config: those of its node")
        ->type_name("FILE")
        ->excludes("URL");
  }

  void AddDiff() {
    CLI::App& diff =
        Add("diff", "Compare two databases or files, with no daemon", [this](const auto& stop) {
          diff_.lists_values = format_ != Format::kJsonl;
          return ReportRun({format_, diff_.limit}, [&](const EventSink& sink, RunNotes& notes) {
            return RunDiff(diff_, sink, notes, stop);
          });
        });
    AddSelectionOptions(diff, /*urls_required=*/true, diff_);
    AddDiffOptions(diff, diff_);
    AddInspectionOptions(diff);
    AddComparisonOptions(diff);
  }

  void AddRepair() {
    CLI::App& repair =
        Add("repair", "Make the target's rows those of the source", [this](const auto& stop) {
          if (!repair_.dataset.empty())
            return CallDaemon(endpoint_, RequestOf(*app_.get_subcommand("repair"), diff_, repair_),
                              {format_, diff_.limit}, stop);
          const Format format = repair_.script == "-" ? Format::kSummaryOnly : format_;
          return ReportRun({format, diff_.limit}, [&](const EventSink& sink, RunNotes& notes) {
            return RunRepair(diff_, repair_, sink, notes, stop);
          });
        });
    AddRepairOptions(repair, repair_);
    AddSelectionOptions(repair, /*urls_required=*/true, diff_);
    AddDiffOptions(repair, diff_);
    repair.add_flag("--sequences", diff_.sequences,
                    "Also bring the target's sequences up to the source's");
    AddComparisonOptions(repair);
    AddRepairJobOptions(repair, repair_);
  }

  void AddUndo() {
    CLI::App& undo = Add("undo", "Restore the rows that a repair wrote", [this](const auto& stop) {
      if (!undo_.job.earlier.empty())
        return CallDaemon(endpoint_, RequestOf(undo_), {format_, diff_.limit}, stop);
      return ReportRun({format_, diff_.limit, /*is_undo=*/true},
                       [&](const EventSink& sink, RunNotes& notes) {
                         return RunUndo(undo_, sink, notes, stop);
                       });
    });
    undo.add_option("TARGET", undo_.url, "The database that was repaired")->required();
    undo.add_option("LOG", undo_.log, "The repair's undo log")->required();
    undo.add_flag("--fire-triggers", undo_.fire_triggers, "Leave the target's triggers on");
    undo.add_flag("--assume-drained", undo_.assume_drained, "Put deleted rows back on a replica");
    undo.add_flag("--any-target", undo_.any_target, "The database has moved, or is a copy");
    AddReportOptions(undo);
    AddUndoJobOptions(undo, undo_);
  }

  // A duration that was not given stays unset, so that the dataset's own applies.
  void CompleteRequest() {
    request_.mutable_targets()->Add(targets_.begin(), targets_.end());
    request_.mutable_tables()->Add(tables_.begin(), tables_.end());
    request_.set_strategy(diff_.strategy);
    request_.set_strong(diff_.strong);
    request_.set_definitions(diff_.definitions);
    request_.set_sequences(diff_.sequences);
    const WaitPolicy& waits = diff_.settings.wait_policy;
    if (max_age_) *request_.mutable_max_age() = ToMessage(*max_age_);
    if (app_.get_subcommand("reconcile")->count("--timeout") > 0)
      *request_.mutable_timeout() = ToMessage(waits.timeout);
    if (waits.settle) *request_.mutable_settle() = ToMessage(*waits.settle);
  }

  void AddReconcile() {
    CLI::App& reconcile =
        Add("reconcile", "Have a daemon compare a dataset with its peers",
            [this](const auto& stop) -> int {
              CompleteRequest();
              if (detach_) return ExitFor(StartJob(endpoint_, request_, format_, stop));
              return ReportRun({format_, diff_.limit}, [&](const EventSink& sink, RunNotes&) {
                return RunReconcile(endpoint_, request_, sink, stop);
              });
            });
    reconcile.add_option("DATASET", *request_.mutable_dataset(), "As the config names it")
        ->required();
    reconcile
        .add_option("--source", *request_.mutable_source(),
                    "Or auto. Default: the dataset's, or the node called")
        ->type_name("NODE");
    AddRepeated(reconcile, "--target", targets_, "NODE", "Default: all other nodes");
    AddRepeated(reconcile, "--table", tables_, "NAME",
                "Or a pattern. Default: all of the dataset's");
    AddParsed(reconcile, "--max-age", ParseDuration, Into(max_age_), "DURATION",
              "Accept state this old, such as 1h. Default: the dataset's, or none");
    AddParsed(
        reconcile, "--at", ParseCount, [this](uint64_t at) { request_.set_at(at); }, "WATERMARK",
        "Compare pushed datasets at this boundary");
    reconcile.add_flag("--detach", detach_, "Print the job's id, and leave it running");
    reconcile
        .add_option("--request-id", *request_.mutable_request_id(),
                    "A repeat with this id gives the same job")
        ->type_name("ID");
    AddInspectionOptions(reconcile);
    AddComparisonOptions(reconcile);
  }

  void AddJobs() {
    const auto list = [this](const auto& stop) {
      return ExitFor(ListJobs(endpoint_, format_, stop));
    };
    CLI::App& jobs = Add("jobs", "List, show, watch or cancel a daemon's jobs", list);
    jobs.require_subcommand(0, 1);
    AddFormat(jobs);
    AddFormat(Add("list", "List the jobs, newest first", list, &jobs));
    const auto add = [&](const std::string& name, const std::string& help, Command command) {
      CLI::App& action = Add(name, help, std::move(command), &jobs);
      action.add_option("ID", job_, "As `reckon jobs` lists it")->required();
      name == "cancel" ? AddFormat(action) : AddReportOptions(action);
    };
    const auto reporting = [this](auto* read) {
      return [this, read](const auto& stop) {
        return ReportRun({format_, diff_.limit}, [&](const EventSink& sink, RunNotes&) {
          return read(endpoint_, job_, sink, stop);
        });
      };
    };
    add("show", "Print a job's report", reporting(ShowJob));
    add("watch", "Print a job's report as it comes", reporting(WatchJob));
    add("cancel", "Stop a job",
        [this](const auto& stop) { return ExitFor(CancelJob(endpoint_, job_, format_, stop)); });
  }

  void AddStatus() {
    AddFormat(Add("status", "Show a daemon's state and latest results", [this](const auto& stop) {
      return ExitFor(RunStatus(endpoint_, format_, stop));
    }));
  }

  void AddRefresh() {
    CLI::App& refresh =
        Add("refresh", "Have a daemon scan a dataset now", [this](const auto& stop) {
          return ExitFor(RunRefresh(endpoint_, request_.dataset(), format_, stop));
        });
    refresh.add_option("DATASET", *request_.mutable_dataset(), "As the config names it")
        ->required();
    AddFormat(refresh);
  }

  void AddIngest() {
    CLI::App& ingest = Add(
        "ingest", "Feed a pushed dataset from JSON Lines",
        [this](const auto& stop) { return ExitFor(RunIngest(endpoint_, ingest_, format_, stop)); });
    ingest.add_option("DATASET", ingest_.dataset, "As the config names it")->required();
    ingest
        .add_option("FILE", ingest_.file,
                    R"(Lines of {"upsert":ROW}, {"delete":KEY} and {"watermark":N})")
        ->default_str("standard input");
    CLI::Option* const watermark = AddParsed(ingest, "--watermark", ParseCount,
                                             Into(ingest_.watermark), "N", "Ends the last batch");
    ingest
        .add_flag("--snapshot", ingest_.snapshot,
                  "Each line is a row; together they replace the table")
        ->needs(watermark);
    ingest.add_flag("--allow-empty", ingest_.allow_empty, "Accept a snapshot with no rows");
    AddFormat(ingest);
  }

  void AddInit() {
    CLI::App& init = Add("init", "Write configs, a seed and certificates for a set of nodes",
                         [this](const auto&) { return ExitFor(RunInit(init_)); });
    init.add_option("FOLDER", init_.folder, "Gets a folder for each node")->required();
    CLI::Option* const node = AddRepeated(init, "--node", init_.nodes, "NAME[=HOST:PORT]",
                                          "Without an address, peers use its unix socket");
    CLI::Option* const added = AddRepeated(init, "--add-node", init_.added_nodes,
                                           "NAME[=HOST:PORT]", "Joins the nodes in FOLDER");
    CLI::Option* const client = AddRepeated(init, "--add-client", init_.added_clients, "NAME",
                                            "Gets a certificate from FOLDER's authority");
    node->excludes(added, client);
    init.add_flag("--renew", init_.renew, "Renew the certificates in FOLDER")
        ->excludes(node, added, client);
    AddRepeated(init, "--url", init_.urls, "NODE=URL", "That node's database, or push:");
    init.add_option("--dataset", init_.dataset, "The dataset's name")
        ->capture_default_str()
        ->type_name("NAME");
    AddRepeated(init, "--table", init_.tables, "NAME", "Or a pattern. Default: every table");
    AddRepeated(init, "--key", init_.key, "COLUMN", "Identifies a row")->delimiter(',');
    AddRepeated(init, "--column", init_.columns, "NAME=TYPE", "One of a pushed dataset's columns");
    init.add_flag("--share-values", init_.share_values, "Let reports show the values that differ");
  }

  CLI::App app_{"Tells exactly which rows differ between copies of a table.", "reckon"};
  std::map<const CLI::App*, Command> commands_;
  Endpoint endpoint_;
  Format format_ = Format::kText;
  DiffOptions diff_;
  RepairOptions repair_;
  UndoOptions undo_;
  v1::ReconcileRequest request_;
  std::vector<std::string> targets_;
  std::vector<std::string> tables_;
  std::optional<absl::Duration> max_age_;
  std::string config_file_;
  std::string job_;
  bool detach_ = false;
  bool sql_only_ = false;
  IngestOptions ingest_;
  InitOptions init_;
};

}  // namespace
}  // namespace reckon

int main(int argc, char** argv) {
  reckon::TuneLibraries();
  reckon::ExitOnExhaustion("reckon");
  // An exception comes from a library, and must not read as a verdict.
  try {
    int exit_status = reckon::kExitIncomplete;
    const absl::Status ran = reckon::UnlessExhausted([&] {
      exit_status = reckon::CommandLine().Run(argc, argv);
      return absl::OkStatus();
    });
    if (!ran.ok()) reckon::PrintError(reckon::MessageOf(ran));
    return exit_status;
  } catch (const std::exception& error) {
    reckon::PrintError(error.what());
    return reckon::kExitIncomplete;
  }
}
