#include "common/source/jsonl/survey.h"

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "common/source/file_mark.h"
#include "common/source/files/folder_columns.h"
#include "common/source/jsonl/lines.h"

namespace reckon::jsonl {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMaxColumns = 20'000;
constexpr size_t kMaxRememberedSurveys = 64;

// The names in some lines, in the order in which they first come, and what their backslashes show.
class Contents {
 public:
  absl::Status AddLine(std::string_view line) {
    ++rows_;
    size_t expected = 0;
    return ForEachMember(line, [&](const JsonPart& member) {
      // Most lines have the names of the first, in its order.
      const bool is_expected = expected < names_.size() && names_[expected] == member.name;
      ++expected;
      return is_expected ? absl::OkStatus() : AddName(member.name);
    });
  }

  void NoteBackslashes(std::string_view text) {
    if (text.find('\\') != std::string_view::npos)
      (MayBeCopied(text) ? has_doubled_ : has_single_) = true;
  }

  absl::Status AddName(std::string_view name) {
    if (Has(name)) return absl::OkStatus();
    known_.insert(names_.emplace_back(name));
    if (names_.size() <= kMaxColumns) return absl::OkStatus();
    return Fail(Reason::kLimitExceeded, "its objects have more than {} names", kMaxColumns);
  }

  absl::Status Add(const Contents& later) {
    rows_ += later.rows_;
    has_doubled_ = has_doubled_ || later.has_doubled_;
    has_single_ = has_single_ || later.has_single_;
    for (const std::string& name : later.names_) RETURN_IF_ERROR(AddName(name));
    return absl::OkStatus();
  }

  bool Has(std::string_view name) const { return known_.contains(name); }
  const Names& names() const { return names_; }
  uint64_t rows() const { return rows_; }
  bool may_be_copied() const { return has_doubled_ && !has_single_; }

 private:
  Names names_;
  std::set<std::string, std::less<>> known_;
  uint64_t rows_ = 0;
  bool has_doubled_ = false;
  bool has_single_ = false;
};

// Lines are read in no order, so the names that the first of them lack are sorted.
absl::StatusOr<Contents> ReadPart(const files::Part& part, Escape escape,
                                  const std::stop_token& stop) {
  absl::Mutex mutex;
  Names first;
  Contents all;
  const auto read = [&](const Lines& lines) -> absl::Status {
    Contents some;
    some.NoteBackslashes(lines.text);
    RETURN_IF_ERROR(
        ForEachLine(lines, escape, [&](std::string_view line) { return some.AddLine(line); }));
    absl::MutexLock lock(&mutex);
    if (lines.first == 1) first = some.names();
    return all.Add(some);
  };
  RETURN_IF_ERROR(ReadLines(part, read, stop));
  const std::set<std::string> sorted(all.names().begin(), all.names().end());
  first.insert(first.end(), sorted.begin(), sorted.end());
  Contents ordered;
  for (const std::string& name : first) RETURN_IF_ERROR(ordered.AddName(name));
  RETURN_IF_ERROR(ordered.Add(all));
  return ordered;
}

// A part that has a name in none of its lines may hold only NULL there, or belong to another table.
absl::Status CheckSameColumns(const Contents& part, const Contents& earlier, const Names& stated) {
  if (part.rows() == 0 || earlier.rows() == 0) return absl::OkStatus();
  for (const bool has_it : {true, false}) {
    for (const std::string& name : (has_it ? part : earlier).names()) {
      if ((has_it ? earlier : part).Has(name) || std::ranges::count(stated, name) > 0) continue;
      return Fail(Reason::kBadInput,
                  "{}; if it is left out where it is NULL, name it with --columns (columns in a "
                  "config)",
                  MessageOf(files::OtherColumns(name, has_it)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Contents> ReadParts(std::span<const files::Part> parts, const ReadOptions& reading,
                                   const std::stop_token& stop) {
  Contents all;
  for (const files::Part& part : parts) {
    ASSIGN_OR_RETURN(const Contents contents, ReadPart(part, reading.escape, stop));
    RETURN_IF_ERROR(Within(part.name, CheckSameColumns(contents, all, reading.columns)));
    RETURN_IF_ERROR(Within(part.name, all.Add(contents)));
  }
  return all;
}

class Surveys {
 public:
  std::optional<Contents> Find(const std::string& id) {
    absl::MutexLock lock(&mutex_);
    return by_id_.contains(id) ? std::optional(by_id_.at(id)) : std::nullopt;
  }

  void Keep(const std::string& id, const Contents& contents) {
    absl::MutexLock lock(&mutex_);
    if (by_id_.size() == kMaxRememberedSurveys) by_id_.clear();
    by_id_[id] = contents;
  }

 private:
  absl::Mutex mutex_;
  std::map<std::string, Contents> by_id_ ABSL_GUARDED_BY(mutex_);
};

std::string IdOf(std::span<const files::Part> parts, const ReadOptions& reading) {
  ByteWriter id;
  id.Fixed(reading.escape);
  for (const std::string& column : reading.columns) id.Sized(column);
  for (const files::Part& part : parts) id.Sized(part.path + FileMark(StatusOfFile(part.path)));
  return std::string(BytesOf(Sha256().Add(id.view()).Finish()));
}

}  // namespace

absl::StatusOr<TableInfo> Survey(std::span<const files::Part> parts, const ReadOptions& reading,
                                 const std::stop_token& stop) {
  static Surveys surveys;
  const std::string id = IdOf(parts, reading);
  std::optional<Contents> contents = surveys.Find(id);
  if (!contents) {
    ASSIGN_OR_RETURN(contents, ReadParts(parts, reading, stop));
    surveys.Keep(id, *contents);
  }
  if (reading.escape == Escape::kUnknown && contents->may_be_copied()) {
    return Fail(
        Reason::kAmbiguousValue,
        "{}: all backslashes come in pairs, as they do where COPY has doubled them; give "
        "--escape backslash if COPY wrote the file, or else --escape quote (escape in a config)",
        parts.front().name);
  }
  TableInfo info{.estimated_rows = contents->rows()};
  std::vector<Column>& columns = info.schema.columns;
  for (const std::string& name : contents->names())
    columns.push_back({.name = name, .form = Form::kJsonMember});
  files::AddFolderColumns(parts.front(), info.schema);
  // With no row, the file has whatever columns the other side has.
  const bool adopts = contents->rows() == 0 && reading.columns.empty();
  for (const std::string& name : adopts ? reading.known_columns : reading.columns) {
    if (!info.schema.Find(name)) columns.push_back({.name = name, .form = Form::kJsonMember});
  }
  if (!columns.empty()) return info;
  return Fail(Reason::kBadInput,
              "{} has no columns; name them with --columns (columns in a config)",
              parts.front().name);
}

}  // namespace reckon::jsonl
