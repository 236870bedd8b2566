#include "common/repair/undo_log.h"

#include <fcntl.h>

#include "common/base/sealed.h"
#include "common/base/text.h"

namespace reckon::repair {
namespace {

constexpr std::string_view kMagic = "reckon undo log ";
constexpr std::string_view kFirstLine = "reckon undo log 1\n";

std::string EndRecord() {
  v1::UndoRecord record;
  record.set_end(true);
  return Seal(record.SerializeAsString());
}

v1::UndoTable DefinitionOf(const TargetTable& table) {
  v1::UndoTable definition;
  definition.set_schema(table.plan.table.name.schema);
  definition.set_name(table.plan.table.name.name);
  definition.set_stays_local(table.stays_local);
  definition.set_label(table.plan.table.name.label());
  for (const Column& column : table.columns()) {
    v1::UndoTable::Column& logged = *definition.add_columns();
    logged.set_name(column.name);
    logged.set_type(NameOf(column.type));
  }
  const Layout& layout = table.plan.layout;
  for (const size_t column : layout.read_order())
    definition.mutable_columns(static_cast<int>(column))->set_compared(true);
  for (const size_t column : table.key()) definition.add_key(static_cast<uint32_t>(column));
  return definition;
}

// Returns false if the record makes no sense.
absl::StatusOr<bool> AddRecord(const v1::UndoRecord& record, UndoLog& log) {
  if (record.has_target()) log.target = record.target();
  if (record.has_table()) log.tables.push_back({record.table()});
  log.whole = record.end();
  for (const v1::UndoTransaction::Row& row : record.transaction().rows()) {
    if (row.table() >= log.tables.size() || (row.before().empty() && row.after().empty()))
      return false;
    UndoLog::Table& table = log.tables[row.table()];
    const size_t width = table.definition.columns_size();
    const auto fits = [&](const std::string& values) {
      return values.empty() || SplitValues(values).size() == width;
    };
    if (!fits(row.before()) || !fits(row.after()) ||
        std::ranges::any_of(table.definition.key(), [&](uint32_t i) { return i >= width; }))
      return false;
    ASSIGN_OR_RETURN(const Shelf::Place before, log.shelf.Put(row.before()));
    ASSIGN_OR_RETURN(const Shelf::Place after, log.shelf.Put(row.after()));
    table.rows.push_back({before, after, row.copies()});
  }
  return true;
}

}  // namespace

absl::StatusOr<UndoLogWriter> UndoLogWriter::Create(const std::filesystem::path& path,
                                                    const std::string& target) {
  ASSIGN_OR_RETURN(Descriptor file, CreatePrivateFile(path));
  UndoLogWriter log(path, std::move(file));
  v1::UndoRecord record;
  record.set_target(target);
  RETURN_IF_ERROR(log.Append(std::string(kFirstLine) + Seal(record.SerializeAsString())));
  RETURN_IF_ERROR(SyncToDisk(absolute(path).parent_path()));
  return log;
}

absl::Status UndoLogWriter::Add(std::span<const PendingWrite> rows) {
  std::string bytes;
  v1::UndoRecord record;
  for (const auto& [write, after] : rows) {
    const auto [table, is_new] = tables_.emplace(write->table, tables_.size());
    if (is_new) {
      v1::UndoRecord definition;
      *definition.mutable_table() = DefinitionOf(*write->table);
      bytes += Seal(definition.SerializeAsString());
    }
    v1::UndoTransaction::Row& row = *record.mutable_transaction()->add_rows();
    row.set_table(table->second);
    row.set_before(write->before);
    row.set_after(after);
    row.set_copies(write->copies);
  }
  if (record.ByteSizeLong() > INT32_MAX)
    return Fail(Reason::kLimitExceeded, "a transaction's rows take more than 2 GiB");
  return Append(bytes + Seal(record.SerializeAsString()));
}

absl::StatusOr<bool> UndoLogWriter::Finish() {
  if (tables_.empty()) RemoveAll(path_);
  if (tables_.empty()) return false;
  RETURN_IF_ERROR(Append(EndRecord()));
  return true;
}

absl::Status UndoLogWriter::Append(std::string_view bytes) {
  if (status_.ok()) status_ = WriteAll(file_, bytes, path_.native());
  if (status_.ok() && fdatasync(file_.get()) != 0)
    status_ = FailFromErrno("write " + path_.string());
  return status_;
}

absl::StatusOr<UndoLog> UndoLog::Load(const std::filesystem::path& path, PagePool& pool) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return FailFromErrno("read " + path.string());
  const std::string first_line = ReadAt(file, 0, kFirstLine.size());
  if (first_line != kFirstLine) {
    const bool is_later = first_line.starts_with(kMagic) &&
                          first_line.size() == kFirstLine.size() && first_line.back() != '\r';
    return Fail(Reason::kBadInput, "{} is {}", path.string(),
                is_later ? "in the format of a later version of Reckon"
                         : "not an undo log, or was saved as text");
  }
  const uint64_t end = SizeOf(file);
  UndoLog log{Shelf(pool)};
  for (uint64_t offset = kFirstLine.size(); offset < end;) {
    const std::optional<std::string> bytes = ReadSealed(file, offset, end);
    v1::UndoRecord record;
    ASSIGN_OR_RETURN(const bool is_sound,
                     bytes&& record.ParseFromString(*bytes) ? AddRecord(record, log) : false);
    if (is_sound) {
      offset += kSealBytes + bytes->size();
      continue;
    }
    // A crash can leave part of a last record. Its transaction was then never committed, so the
    // log is good up to here. A bad record anywhere else is damage.
    const uint64_t size = ByteReader(ReadAt(file, offset, kSealBytes)).Fixed<uint32_t>();
    const std::string mark = EndRecord();
    if (!bytes && offset + kSealBytes + size >= end &&
        ReadAt(file, end - mark.size(), mark.size()) != mark)
      break;
    return Fail(Reason::kInconsistentState, "{} is damaged at byte {}", path.string(), offset);
  }
  return log;
}

}  // namespace reckon::repair
