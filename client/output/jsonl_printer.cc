#include "client/output/jsonl_printer.h"

#include "common/base/text.h"
#include "common/report/report_json.h"

namespace reckon {

void JsonlPrinter::Print(const v1::Job& job) { WriteOutput(JsonLinesOf(job)); }

void JsonlPrinter::Print(const v1::Rows& rows) { WriteOutput(JsonLinesOf(rows)); }

void JsonlPrinter::Print(const v1::Summary& summary) { WriteOutput(JsonLinesOf(summary)); }

void JsonlPrinter::Print(const Tally& tally) {
  for (const auto& [name, key] : tally.notes.moved_sequences)
    WriteOutput(JsonLine("moved_sequence")
                    .Add("sequence", ValidUtf8(name))
                    .Add("past", std::to_string(key))
                    .Finish());
  JsonLine line("run");
  line.Add("same", tally.same)
      .Add("different", tally.different)
      .Add("incomplete", tally.incomplete);
  if (!tally.notes.undo_log.empty())
    line.Add("undo_log", ValidUtf8(tally.notes.undo_log))
        .Add("writing_seconds", absl::ToDoubleSeconds(tally.notes.writing_time));
  if (tally.notes.partial) line.Add("partial", true);
  if (!tally.notes.left_out.empty())
    line.AddList("not_compared", tally.notes.left_out,
                 [](const std::string& text) { return ValidUtf8(text); });
  WriteOutput(line.Finish());
}

}  // namespace reckon
