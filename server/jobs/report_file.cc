#include "server/jobs/report_file.h"

#include <fcntl.h>

#include "common/base/sealed.h"
#include "server/jobs/compression.h"

namespace reckon {
namespace {

std::string Encode(std::span<const v1::ReconcileResponse> events) {
  if (events.size() == 1) return events.front().SerializeAsString();
  v1::ReadJobResponse several;
  several.mutable_events()->Add(events.begin(), events.end());
  return Compress(several.SerializeAsString());
}

std::optional<Events> Decode(const std::string& bytes) {
  v1::ReadJobResponse all;
  if (IsCompressed(bytes)) {
    const std::optional<std::string> plain = Decompress(bytes);
    if (!plain || !all.ParseFromString(*plain)) return std::nullopt;
  } else if (!all.add_events()->ParseFromString(bytes)) {
    return std::nullopt;
  }
  return std::move(*all.mutable_events());
}

}  // namespace

absl::StatusOr<ReportFile> ReportFile::Open(const std::filesystem::path& path, bool create) {
  Descriptor file(open(
      path.c_str(), O_CLOEXEC | (create ? O_RDWR | O_CREAT | O_EXCL | O_APPEND : O_RDONLY), 0600));
  if (!file.valid()) return FailFromErrno("open " + path.string());
  return ReportFile(std::move(file));
}

absl::StatusOr<uint64_t> ReportFile::Append(std::span<const v1::ReconcileResponse> events) const {
  const std::string record = Seal(Encode(events));
  RETURN_IF_ERROR(WriteAll(file_, record, "a job's report"));
  return record.size();
}

absl::Status ReportFile::Sync() const {
  return fdatasync(file_.get()) == 0 ? absl::OkStatus() : FailFromErrno("write a job's report");
}

absl::StatusOr<Events> ReportFile::Read(uint64_t& offset, uint64_t end) const {
  const std::optional<std::string> bytes = ReadSealed(file_, offset, end);
  std::optional<Events> events = bytes ? Decode(*bytes) : std::nullopt;
  if (!events) {
    return Fail(Reason::kInconsistentState, "the job's report is damaged at byte {}", offset);
  }
  offset += kSealBytes + bytes->size();
  return *std::move(events);
}

}  // namespace reckon
