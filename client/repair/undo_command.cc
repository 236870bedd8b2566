#include "client/repair/commands.h"
#include "common/repair/undo.h"
#include "common/source/engine.h"

namespace reckon {

absl::Status RunUndo(const UndoOptions& options, const EventSink& sink, RunNotes& notes,
                     const std::stop_token& stop) {
  PagePool pool(kDefaultMemoryBytes, ScratchFolder());
  ASSIGN_OR_RETURN(const repair::UndoLog log, repair::UndoLog::Load(options.log, pool));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Writer> writer,
      Within("target", OpenWriter(options.url, {options.fire_triggers, stop, /*restores=*/true})));
  notes.may_be_empty = true;
  if (!log.whole)
    PrintError("the log has no end mark: the repair was cut short, or else the file was");

  DatabasePool database(options.url, 1);
  return repair::Undo(log, {*writer, database, pool},
                      {.assume_drained = options.assume_drained,
                       .fire_triggers = options.fire_triggers,
                       .any_target = options.any_target},
                      sink, stop);
}

}  // namespace reckon
