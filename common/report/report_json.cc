#include "common/report/report_json.h"

#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "common/report/job_kind.h"
#include "common/report/report.h"

namespace reckon {
namespace {

void AddSubject(const std::string& table, const std::string& peer, JsonLine& line) {
  table.empty() ? line.Add("table", nullptr) : line.Add("table", table);
  if (!peer.empty()) line.Add("peer", peer);
}

void AddOrNull(std::string_view name, const std::string& text, JsonLine& line) {
  text.empty() ? line.Add(name, nullptr) : line.Add(name, text);
}

std::string LineOf(const v1::DefinitionDifference& definition, const std::string& peer) {
  JsonLine line("definition");
  line.Add("kind", definition.kind()).Add("name", definition.name());
  AddSubject(definition.table(), peer, line);
  line.Add("change", NameOf(definition.change()));
  AddOrNull("source", definition.source(), line);
  AddOrNull("target", definition.target(), line);
  return line.Finish();
}

std::string LineOf(const v1::Sequence& sequence, const v1::Summary& summary) {
  JsonLine line("sequence");
  AddSubject(sequence.column().empty() ? "" : summary.table(), summary.peer(), line);
  line.Add("sequence", sequence.name());
  AddOrNull("column", sequence.column(), line);
  AddOrNull("next", sequence.next(), line);
  AddOrNull("used", sequence.used(), line);
  if (sequence.is_behind_source()) line.Add("behind_source", true);
  if (sequence.is_uncertain()) line.Add("uncertain", true);
  return line.Finish();
}

}  // namespace

std::string JsonLinesOf(const v1::Job& job) {
  JsonLine line("job");
  line.Add("id", job.id())
      .Add("dataset", job.request().dataset())
      .Add("kind", std::string_view(KindOf(job)))
      .Add("state", NameOf(job.state()))
      .Add("started", ToTime(job.started()));
  if (job.has_finished()) line.Add("finished", ToTime(job.finished()));
  if (!job.request().request_id().empty()) line.Add("request_id", job.request().request_id());
  if (!job.caller().empty()) line.Add("caller", job.caller());
  if (!job.undo_log().empty()) line.Add("undo_log", job.undo_log());
  line.Add("same", job.same())
      .Add("different", job.different())
      .Add("incomplete", job.incomplete());
  if (job.has_failure()) AddFailure(job.failure(), line);
  return line.Finish();
}

std::string JsonLinesOf(const v1::Rows& rows) {
  std::string lines;
  for (const v1::Row& row : rows.rows()) {
    JsonLine line(row.written() ? "written" : "row");
    AddSubject(rows.table(), rows.peer(), line);
    line.Add("change", ChangeText(row));
    line.Enter("key");
    for (const v1::KeyPart& part : row.key()) {
      part.value().kind() == "null" ? line.Add(part.column(), nullptr)
                                    : line.Add(part.column(), part.value().text());
    }
    line.Leave();
    if (!row.peers().empty()) line.AddList("peers", row.peers());
    if (row.copies() > 0) line.Add("copies", row.copies());
    if (!row.columns().empty())
      line.AddList("columns", row.columns(), &v1::ColumnDifference::column);
    if (row.blocks_replication()) line.Add("blocks_replication", true);
    if (row.has_first_seen()) line.Add("first_seen", ToTime(row.first_seen()));
    if (!row.cause().empty()) line.Add("cause", row.cause());
    if (row.has_written_at()) line.Add("written_at", ToTime(row.written_at()));
    if (row.has_skipped())
      line.Add("skipped", row.skipped().reason()).Add("message", row.skipped().message());
    if (!row.written() && !row.canonical_key().empty())
      line.Add("canonical_key", Hex(row.canonical_key()));
    lines += line.Finish();
  }
  return lines;
}

std::string JsonLinesOf(const v1::Summary& summary) {
  std::string lines;
  for (const v1::DefinitionDifference& definition : summary.definitions())
    lines += LineOf(definition, summary.peer());
  for (const v1::Sequence& sequence : summary.lagging_sequences())
    lines += LineOf(sequence, summary);
  JsonLine line("summary");
  AddSummary(summary, line);
  return lines + line.Finish();
}

void AddSummary(const v1::Summary& summary, JsonLine& line) {
  AddSubject(summary.table(), summary.peer(), line);
  if (!summary.source_node().empty()) line.Add("source_node", summary.source_node());
  line.Add("verdict", NameOf(summary.verdict()))
      .Add("source_rows", summary.source_rows())
      .Add("target_rows", summary.target_rows())
      .Add("missing", summary.missing())
      .Add("extra", summary.extra())
      .Add("changed", summary.changed())
      .Add("unsettled", summary.unsettled());
  summary.confirmed_by().empty() ? line.Add("confirmed_by", nullptr)
                                 : line.Add("confirmed_by", summary.confirmed_by());
  line.AddList("steps", summary.steps())
      .Add("bytes", summary.bytes())
      .Add("round_trips", uint64_t{summary.round_trips()})
      .Add("seconds", summary.seconds());
  if (const v1::Effort& effort = summary.effort(); summary.has_effort()) {
    line.Enter("effort");
    line.Add("build_seconds", effort.build_seconds())
        .Add("merkle_nodes", effort.merkle_nodes())
        .Add("iblt_decodes", uint64_t{effort.iblt_decodes()})
        .Add("iblt_failures", uint64_t{effort.iblt_failures()})
        .Add("iblt_fell_back", effort.iblt_fell_back())
        .Add("decode_seconds", effort.decode_seconds());
    line.Leave();
  }
  if (!summary.columns().empty()) {
    line.Enter("columns");
    for (const v1::ColumnCount& count : summary.columns()) line.Add(count.column(), count.rows());
    line.Leave();
  }
  if (!summary.paired().empty()) {
    line.AddObjects("paired", summary.paired(), [&](const v1::Pairing& names) {
      line.Add("kind", names.kind()).Add("source", names.source()).Add("target", names.target());
    });
  }
  if (!summary.converted().empty()) {
    line.AddObjects("converted", summary.converted(), [&](const v1::Conversion& conversion) {
      line.Add("column", conversion.column())
          .Add("side", conversion.side())
          .Add("from", conversion.from())
          .Add("to", conversion.to());
    });
  }
  if (!summary.rules_id().empty()) line.Add("rules_id", summary.rules_id());
  if (!summary.hint().empty()) line.Add("hint", summary.hint());
  if (const std::string_view note = ExplainRowCounts(summary); !note.empty())
    line.Add("note", note);
  if (const uint64_t count = summary.definitions_size() + summary.unlisted_definitions(); count > 0)
    line.Add("definitions", count);
  if (!summary.not_replicated().empty()) line.Add("not_replicated", summary.not_replicated());
  if (summary.partial()) line.Add("partial", true);
  if (summary.ignored() > 0) line.Add("ignored", summary.ignored());
  if (summary.cleared() > 0) line.Add("cleared", summary.cleared());
  if (const v1::Repair& repair = summary.repair(); summary.has_repair()) {
    line.Enter(repair.mode() == v1::Repair::MODE_PLAN ? "planned" : "written");
    line.Add("inserts", repair.inserts())
        .Add("updates", repair.updates())
        .Add("deletes", repair.deletes());
    line.Leave();
    line.Add("skipped", repair.skipped());
  }
  if (summary.has_last_same()) line.Add("last_same", ToTime(summary.last_same()));
  if (summary.has_source()) AddBoundary("source_", summary.source(), line);
  if (summary.has_target()) AddBoundary("target_", summary.target(), line);
  if (summary.has_failure()) AddFailure(summary.failure(), line);
}

void AddBoundary(const std::string& prefix, const v1::Boundary& boundary, JsonLine& line) {
  line.Add(prefix + "as_of", ToTime(boundary.as_of()));
  if (!boundary.position().empty()) line.Add(prefix + "position", boundary.position());
  if (boundary.has_watermark())
    line.Add(prefix + "watermark", std::to_string(boundary.watermark()));
  if (boundary.generation() > 0) line.Add(prefix + "generation", boundary.generation());
}

void AddFailure(const v1::Failure& failure, JsonLine& line) {
  line.Add("reason", failure.reason())
      .Add("message", failure.message())
      .Add("retryable", failure.retryable());
}

}  // namespace reckon
