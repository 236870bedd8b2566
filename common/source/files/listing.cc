#include "common/source/files/listing.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <span>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/source/file_mark.h"
#include "common/source/files/spool.h"

namespace reckon::files {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxParts = 100'000;
constexpr std::string_view kAnyFolders = "**";
constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

bool HasWildcard(std::string_view text) { return text.find_first_of("*?[") != std::string::npos; }

absl::Status Unreadable(const fs::path& path, const std::error_code& error) {
  return Fail(Reason::kDatabaseUnavailable, "{}: cannot read it: {}", Inert(path.string()),
              error.message());
}

// As Hadoop and Spark have it, a leading underscore hides all but a folder such as _day=1.
bool IsMarker(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos) ||
         name.ends_with(".crc") || name.ends_with("_$folder$");
}

// Some markers say that the files beside them are not the table.
absl::Status CheckMarker(const fs::path& folder, const std::string& name) {
  if (name == "_delta_log" || name == ".hoodie") {
    return Fail(Reason::kBadInput,
                "{} is a Delta Lake or Hudi table, whose files also hold rows that were deleted; "
                "export it first",
                Inert(folder.string()));
  }
  if (name == "_temporary" && !ListFolder(folder / name).empty()) {
    return Fail(Reason::kScanInterrupted, "{} shows that a job is still writing, or has failed",
                Inert((folder / name).string()));
  }
  return absl::OkStatus();
}

// Undoes %XX.
std::string Unescaped(std::string_view name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    const std::optional<std::string> byte =
        name[at] == '%' && at + 2 < name.size() ? FromHex(name.substr(at + 1, 2)) : std::nullopt;
    text += byte ? byte->front() : name[at];
    if (byte) at += 2;
  }
  return text;
}

std::vector<FolderValue> ValuesOf(const fs::path& folders) {
  std::vector<FolderValue> values;
  for (const std::string name : folders) {
    const size_t equals = name.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    FolderValue& value = values.emplace_back(FolderValue{Unescaped(name.substr(0, equals))});
    if (name.substr(equals + 1) != kHiveNull) value.text = Unescaped(name.substr(equals + 1));
  }
  return values;
}

// Collects the files that fit a pattern, which is a list of names with wildcards.
class Search {
 public:
  using Pattern = std::span<const std::string>;

  explicit Search(const std::stop_token& stop) : stop_(stop) {}

  // With nothing left of the pattern, it takes a file, or everything in a folder.
  absl::Status Visit(const fs::path& path, Pattern pattern) {
    if (stop_.stop_requested()) return Cancelled();
    struct stat info {};
    if (stat(OrHere(path).c_str(), &info) != 0)
      return Unreadable(path, {errno, std::generic_category()});
    if (S_ISDIR(info.st_mode)) return VisitFolder(path, pattern);
    if (!pattern.empty() && pattern.back() != kAnyFolders) return absl::OkStatus();
    if (pattern.size() > 1) return absl::OkStatus();
    if (!S_ISREG(info.st_mode))
      return Fail(Reason::kBadInput, "{} is not a regular file", Inert(path.string()));
    if (found_.size() == kMaxParts)
      return Fail(Reason::kLimitExceeded, "a table may have at most {} parts", kMaxParts);
    found_[path] = info;
    return absl::OkStatus();
  }

  const std::map<fs::path, struct stat>& found() const { return found_; }

 private:
  static fs::path OrHere(const fs::path& path) { return path.empty() ? "." : path; }

  absl::Status VisitFolder(const fs::path& folder, Pattern pattern) {
    const bool goes_deeper = pattern.empty() || pattern.front() == kAnyFolders;
    if (goes_deeper && pattern.size() > 1) RETURN_IF_ERROR(VisitFolder(folder, pattern.subspan(1)));
    std::error_code error;
    for (fs::directory_iterator entry(OrHere(folder), error); entry != fs::directory_iterator();
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      RETURN_IF_ERROR(CheckMarker(OrHere(folder), name));
      // A pattern that itself looks like a marker asks for such names.
      if (IsMarker(name) && (goes_deeper || !IsMarker(pattern.front()))) continue;
      if (goes_deeper) {
        RETURN_IF_ERROR(Visit(folder / name, pattern));
      } else if (fnmatch(pattern.front().c_str(), name.c_str(), 0) == 0) {
        RETURN_IF_ERROR(Visit(folder / name, pattern.subspan(1)));
      }
    }
    return error ? Unreadable(folder, error) : absl::OkStatus();
  }

  const std::stop_token& stop_;
  std::map<fs::path, struct stat> found_;
};

// Splits a glob before the first name that is a pattern, and not that of something that exists.
std::pair<fs::path, std::vector<std::string>> SplitGlob(const fs::path& glob) {
  fs::path root;
  std::vector<std::string> pattern;
  std::error_code ignored;
  for (const fs::path& name : glob) {
    if (pattern.empty() && (!HasWildcard(name.native()) || fs::exists(root / name, ignored))) {
      root /= name;
    } else if (!name.empty()) {
      pattern.push_back(name);
    }
  }
  return {root, pattern};
}

absl::Status CheckSameFolders(const Part& first, const Part& part) {
  if (std::ranges::equal(first.folder_values, part.folder_values, {}, &FolderValue::column,
                         &FolderValue::column))
    return absl::OkStatus();
  return Fail(Reason::kBadInput, "{} is in folders that name other columns than those of {}",
              part.name, first.name);
}

}  // namespace

PathKind KindOf(const std::string& path) {
  if (IsPipe(path)) return PathKind::kPipe;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::exists(status) && HasWildcard(path)) return PathKind::kGlob;
  return fs::is_directory(status) || path.ends_with('/') ? PathKind::kFolder : PathKind::kFile;
}

absl::StatusOr<Listing> ListParts(const std::string& path, const std::stop_token& stop) {
  if (IsPipe(path)) {
    ASSIGN_OR_RETURN(Part copy, Spool(path, stop));
    return Listing{{std::move(copy)}, "a pipe"};
  }
  const auto [root, pattern] = SplitGlob(path);
  Search search(stop);
  RETURN_IF_ERROR(search.Visit(root, pattern));
  if (search.found().empty()) {
    return Fail(Reason::kDatabaseUnavailable, "{}: {}", Inert(path),
                pattern.empty() ? "the folder has no file with data" : "no file matches it");
  }
  Listing listing;
  std::string marks;
  for (const auto& [file, info] : search.found()) {
    listing.parts.push_back({Inert(file.native()), file, static_cast<uint64_t>(info.st_size),
                             ValuesOf(file.lexically_relative(root).parent_path())});
    RETURN_IF_ERROR(CheckSameFolders(listing.parts.front(), listing.parts.back()));
    marks += file.native() + ':' + FileMark(info) + '/';
  }
  const XXH128_hash_t hash = XXH3_128bits(marks.data(), marks.size());
  listing.mark = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  return listing;
}

}  // namespace reckon::files
