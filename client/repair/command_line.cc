#include "client/repair/command_line.h"

#include "common/base/units.h"

namespace reckon {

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

}  // namespace reckon
