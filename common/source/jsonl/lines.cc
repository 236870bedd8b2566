#include "common/source/jsonl/lines.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <utility>

#include "common/base/workers.h"
#include "common/source/files/byte_stream.h"

namespace reckon::jsonl {
namespace {

constexpr size_t kStepBytes = 256 << 10;
constexpr size_t kMaxLineBytes = 256 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kNowhere = std::string_view::npos;

absl::Status AtLine(uint64_t line, const absl::Status& status) {
  return Within(fmt::format("line {}", line), status);
}

absl::Status SubmitLines(const files::Part& part, absl::FunctionRef<absl::Status(const Lines&)> use,
                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(files::ByteStream stream, files::ByteStream::Open(part.path));
  Workers workers;
  Lines rest;
  for (bool more = true, is_start = true; more; is_start = false) {
    if (stop.stop_requested()) return Cancelled();
    const size_t searched = rest.text.size();
    ASSIGN_OR_RETURN(more, stream.ReadMore(kStepBytes, rest.text));
    if (is_start && rest.text.starts_with(kByteOrderMark))
      rest.text.erase(0, kByteOrderMark.size());
    if (more && rest.text.find('\n', searched) == kNowhere) {
      if (rest.text.size() <= kMaxLineBytes) continue;
      return AtLine(rest.first, Fail(Reason::kLimitExceeded, "it is longer than 256 MiB"));
    }
    const size_t end = more ? rest.text.rfind('\n') + 1 : rest.text.size();
    const uint64_t next = rest.first + std::ranges::count(rest.text, '\n');
    Lines whole = std::exchange(rest, {rest.text.substr(end), next});
    whole.text.resize(end);
    RETURN_IF_ERROR(workers.Submit([use, lines = std::move(whole)] { return use(lines); }));
  }
  return workers.Finish();
}

// Says what the likely cause is, where a line does not read.
absl::Status Advise(std::string_view line, Escape escape, const absl::Status& failure) {
  std::string_view advice;
  if (line.starts_with('[') || line == "{") {
    advice = "JSON Lines has one whole object on each line, as `jq -c '.[]'` makes of an array";
  } else if (escape != Escape::kBackslash && line.find(R"(\\")") != kNowhere && MayBeCopied(line)) {
    advice = "if COPY wrote the file, give --escape backslash (escape in a config)";
  }
  return advice.empty() ? failure : Fail(ReasonOf(failure), "{}; {}", MessageOf(failure), advice);
}

}  // namespace

absl::Status ReadLines(const files::Part& part, absl::FunctionRef<absl::Status(const Lines&)> use,
                       const std::stop_token& stop) {
  return Within(part.name, SubmitLines(part, use, stop));
}

absl::Status ForEachLine(const Lines& lines, Escape escape,
                         absl::FunctionRef<absl::Status(std::string_view line)> visit) {
  std::string_view rest = lines.text;
  std::string unescaped;
  for (uint64_t number = lines.first; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.find_first_not_of(" \t\r") == kNowhere) continue;
    if (escape == Escape::kBackslash && line.find('\\') != kNowhere) {
      if (!MayBeCopied(line)) {
        return AtLine(number, Fail(Reason::kBadInput,
                                   "its backslashes are not doubled; give --escape for the other "
                                   "side alone, as --source-escape or --target-escape"));
      }
      line = unescaped = absl::StrReplaceAll(std::string(line), {{R"(\\)", R"(\)"}});
    }
    const absl::Status status = visit(line);
    if (!status.ok()) return AtLine(number, Advise(line, escape, status));
  }
  return absl::OkStatus();
}

absl::Status ForEachMember(std::string_view line,
                           absl::FunctionRef<absl::Status(const JsonPart&)> visit) {
  return ForEachJsonPart(line, JsonPart::Kind::kObject, visit, JsonNumbers::kAlsoNonFinite);
}

bool MayBeCopied(std::string_view json) {
  for (size_t start = json.find('\\'); start != kNowhere;) {
    const size_t end = std::min(json.find_first_not_of('\\', start), json.size());
    // Halved, an odd number of them would escape the next character, and JSON escapes only these.
    const bool escapes_next = (end - start) % 4 == 2;
    if ((end - start) % 2 != 0 || (escapes_next && json.find_first_of("\"/bfnrtu", end) != end))
      return false;
    start = json.find('\\', end);
  }
  return true;
}

}  // namespace reckon::jsonl
