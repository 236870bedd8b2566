#include "client/output/findings.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/report/json_line.h"

namespace reckon {
namespace {

// Engines write SQL with its keywords in capitals, and advice in words in lower case.
bool IsSql(const std::string& fix) { return !fix.empty() && absl::ascii_isupper(fix.front()); }

bool LiesInTable(const Obstacle& obstacle) {
  return obstacle.fix.empty() || obstacle.fix.starts_with("ALTER TABLE ");
}

}  // namespace

void Findings::Note(const std::string& subject, const std::string& text, const std::string& fix) {
  Print("note", subject, {text, fix});
}

void Findings::Relate(const std::string& subject, const std::string& text) {
  if (std::exchange(last_relation_, text) != text) Print("relation", subject, {text});
}

bool Findings::Add(const std::string& subject, const absl::StatusOr<std::vector<Obstacle>>& found) {
  for (const Obstacle& obstacle :
       found.ok() ? *found : std::vector<Obstacle>{{MessageOf(found.status())}}) {
    ++obstacles_;
    Print("obstacle", subject, obstacle);
    // A name with a control character cannot be printed both safely and exactly.
    if (IsSql(obstacle.fix) && Inert(obstacle.fix) == obstacle.fix) AddToScript(obstacle.fix);
  }
  return found.ok() && found->empty();
}

bool Findings::Require(const std::string& subject, const absl::Status& status) {
  return status.ok() || Add(subject, status);
}

void Findings::AddFollowing(const std::string& subject,
                            const absl::StatusOr<std::vector<Obstacle>>& found) {
  if (!found.ok() || std::ranges::none_of(*found, LiesInTable)) {
    Add(subject + ", to follow it", found);
    return;
  }
  // The others are left out. It would not help to publish this table, and might break its updates.
  for (const Obstacle& each : *found) {
    if (LiesInTable(each)) Note(subject, "scanned, and not followed: " + each.problem, each.fix);
  }
}

void Findings::AddToScript(const std::string& statement) {
  auto script = std::ranges::find(scripts_, database_, &Script::database);
  if (script == scripts_.end()) script = scripts_.insert(script, {database_});
  if (std::ranges::count(script->statements, statement) == 0)
    script->statements.push_back(statement);
}

void Findings::PrintScripts() const {
  for (const Script& script : scripts_) {
    if (scripts_.size() > 1) WriteOutput(fmt::format("-- In {}:\n", Inert(script.database)));
    for (const std::string& statement : script.statements) WriteOutput(statement + '\n');
  }
}

absl::Status Findings::Finish() const {
  if (output_.sql_only) {
    PrintScripts();
  } else if (output_.format == Format::kJsonl) {
    WriteOutput(JsonLine("check").Add("obstacles", obstacles_).Finish());
  } else if (obstacles_ == 0) {
    WriteOutput("Nothing stands in the way.\n");
  }
  RETURN_IF_ERROR(FlushOutput());
  return obstacles_ == 0 ? absl::OkStatus() : Fail(Reason::kBadInput, "obstacles: {}", obstacles_);
}

void Findings::Print(std::string_view type, const std::string& subject,
                     const Obstacle& finding) const {
  if (output_.format == Format::kText) {
    std::string text = fmt::format("{:<9}{}: {}\n", type, Inert(subject), Inert(finding.problem));
    if (!finding.fix.empty()) text += fmt::format("{:11}{}\n", "", Inert(finding.fix));
    output_.sql_only ? fmt::print(stderr, "{}", text) : WriteOutput(text);
    return;
  }
  JsonLine line(type);
  line.Add("subject", ValidUtf8(subject)).Add("message", ValidUtf8(finding.problem));
  if (!finding.fix.empty()) line.Add("fix", ValidUtf8(finding.fix));
  WriteOutput(line.Finish());
}

}  // namespace reckon
