#include "client/repair/command_line.h"

#include <set>

#include "common/base/units.h"
#include "common/protocol/messages.h"

namespace reckon {
namespace {

// Makes `choice` the option that chooses the daemon. The command's other options so far are for
// databases alone, unless they are `shared`, and without `choice` its arguments are required.
void SetApart(CLI::App& command, const CLI::Option* choice, std::set<std::string> shared) {
  shared.insert({choice->get_name(), "--help", "--format", "--limit", "--summary",
                 "--assume-drained", "--fire-triggers"});
  std::vector<const CLI::Option*> direct;
  for (CLI::Option* const option : command.get_options()) {
    if (!shared.contains(option->get_name())) direct.push_back(option->required(false));
  }
  command.final_callback([choice, direct] {
    const bool has_daemon = choice->count() > 0;
    if (has_daemon && choice->results().front().empty())
      throw CLI::ValidationError(choice->get_name(), "it is empty");
    for (const CLI::Option* const option : direct) {
      if (has_daemon && option->count() > 0)
        throw CLI::ExcludesError(choice->get_name(), option->get_name());
      if (!has_daemon && option->get_positional() && option->count() == 0)
        throw CLI::RequiredError(option->get_name());
    }
  });
}

void AddJobOptions(CLI::App& command, CLI::Option* choice, JobOptions& options) {
  command.add_flag("--detach", options.detach, "Print the job's id, and leave it running")
      ->needs(choice);
  command
      .add_option("--request-id", options.request_id, "A repeat with this id gives the same job")
      ->type_name("ID")
      ->needs(choice);
}

template <typename Request>
Request RequestWith(const auto& options) {
  Request request;
  request.set_job(options.job.earlier);
  request.set_request_id(options.job.request_id);
  request.set_detach(options.job.detach);
  request.set_assume_drained(options.assume_drained);
  request.set_fire_triggers(options.fire_triggers);
  return request;
}

}  // namespace

void AddRepairOptions(CLI::App& command, RepairOptions& options) {
  CLI::Option* const apply =
      command.add_flag("--apply", options.apply, "Insert and update. Default: only print the plan");
  CLI::Option* const deletes = command.add_flag("--delete", options.deletes,
                                                "Also remove the rows that only the target has");
  AddParsed(command, "--max-deletes", ParseCount, Into(options.max_deletes), "N",
            "The most for one table. Default: 1,000 or 10%, and none if the source is empty")
      ->needs(deletes);
  const auto set_script = [&options](const std::string& file) {
    options.script = file.empty() ? "-" : file;
  };
  command
      .add_option_function<std::string>("--sql", set_script,
                                        "Write a script instead. Default: to standard output")
      ->expected(0, 1)
      ->type_name("[FILE]")
      ->excludes(apply);
  command.add_option("--undo-log", options.undo_log, "Default: a new file in the current folder")
      ->type_name("FILE");
  command.add_flag("--assume-drained", options.assume_drained,
                   "No write is on its way to the target for longer than --settle");
  command.add_flag("--fire-triggers", options.fire_triggers, "Leave the target's triggers on");
}

void AddRepairJobOptions(CLI::App& command, RepairOptions& options) {
  CLI::Option* const dataset =
      command
          .add_option(
              "--dataset", options.dataset,
              "In place of SOURCE and TARGET: the daemon of --endpoint repairs its own copy")
          ->type_name("NAME");
  SetApart(
      command, dataset,
      {"--apply", "--delete", "--max-deletes", "--sequences", "--table", "--timeout", "--settle"});
  command.add_option("--source", options.source, "Or auto. Default: the job's, or the dataset's")
      ->type_name("NODE")
      ->needs(dataset);
  // An id that a script failed to fill in must not turn into a repair of every row.
  const auto is_given = [](const std::string& id) { return id.empty() ? "it is empty" : ""; };
  command.add_option("--job", options.job.earlier, "Write only the keys of this plan or reconcile")
      ->type_name("ID")
      ->check(is_given)
      ->needs(dataset);
  AddParsed(command, "--max-age", ParseDuration, Into(options.max_age), "DURATION",
            "Accept state this old. Default: none")
      ->needs(dataset);
  AddJobOptions(command, dataset, options.job);
}

void AddUndoJobOptions(CLI::App& command, UndoOptions& options) {
  CLI::Option* const job =
      command
          .add_option("--job", options.job.earlier,
                      "In place of TARGET and LOG: a repair that the daemon of --endpoint ran")
          ->type_name("ID");
  SetApart(command, job, {"--any-target"});
  AddJobOptions(command, job, options.job);
}

v1::RepairRequest RequestOf(const CLI::App& command, const DiffOptions& comparison,
                            const RepairOptions& options) {
  auto request = RequestWith<v1::RepairRequest>(options);
  request.set_dataset(options.dataset);
  request.set_source(options.source);
  request.mutable_tables()->Add(comparison.tables.begin(), comparison.tables.end());
  request.set_apply(options.apply);
  request.set_deletes(options.deletes);
  if (options.max_deletes) request.set_max_deletes(*options.max_deletes);
  request.set_sequences(comparison.sequences);
  if (options.max_age > absl::ZeroDuration())
    *request.mutable_max_age() = ToMessage(options.max_age);
  // A duration that was not given stays unset, so that the dataset's own applies.
  const WaitPolicy& waits = comparison.settings.wait_policy;
  if (command.count("--timeout") > 0) *request.mutable_timeout() = ToMessage(waits.timeout);
  if (waits.settle) *request.mutable_settle() = ToMessage(*waits.settle);
  return request;
}

v1::UndoRequest RequestOf(const UndoOptions& options) {
  auto request = RequestWith<v1::UndoRequest>(options);
  request.set_any_target(options.any_target);
  return request;
}

}  // namespace reckon
