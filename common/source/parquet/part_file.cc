#include "common/source/parquet/part_file.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/row/integer.h"
#include "common/source/files/folder_columns.h"
#include "common/source/parquet/values.h"

namespace reckon::parquet {
namespace {

using files::Part;

// Where pandas keeps an index that has no name, such as the row numbers left after a filter.
constexpr std::string_view kUnnamedIndex = "__index_level_";
// More would leave no row group out, and take long to parse.
constexpr size_t kMaxKeysInQuery = 5000;

// DuckDB would take a path for a URL by its start, or for a pattern by any of these characters. So
// it gets an absolute one without them, which can name only this file.
std::string PlainPathOf(const Part& part, const Descriptor& file) {
  std::error_code error;
  const std::string path = std::filesystem::absolute(part.path, error);
  const bool is_plain = !error && IsUtf8(path) && path.find_first_of("*?[\\") == std::string::npos;
  return is_plain ? path : PathOf(file);
}

std::string ScanSql(std::string_view columns, const std::string& path) {
  return fmt::format("SELECT {} FROM read_parquet('{}', hive_partitioning = false)", columns,
                     absl::StrReplaceAll(path, {{"'", "''"}}));
}

// Of a column that a query has given at this place.
Shape ShapeOf(Rows& rows, size_t place, const FooterColumn& column) {
  const Library& library = rows.library();
  const Owned type(library.destroy_type, library.column_type(rows.result(), place));
  std::span<const Leaf> leaves = column.leaves;
  return Shape::Of(library, type.get(), leaves);
}

class PartReader {
 public:
  PartReader(const PartFile& open, const RowRequest& request, const files::KeySet* only)
      : open_(open), request_(request), only_(only) {
    for (const size_t column : request.layout.read_order()) values_.push_back(Plan(column));
    for (const size_t column : request.verbatim) verbatim_.push_back(Plan(column));
  }

  absl::Status Read(Session& session, const RowConsumer& consume, const std::stop_token& stop) {
    Descriptor copy;
    if (std::ranges::any_of(selected_,
                            [](const auto& each) { return each.shape.NeedsPlainTypes(); })) {
      ASSIGN_OR_RETURN(copy, open_.footer.CopyWithPlainTypes(open_.file, stop));
    }
    const std::string filter = FilterSql();
    ASSIGN_OR_RETURN(const auto rows,
                     Select(session, copy.valid() ? PathOf(copy) : open_.path, filter));
    const Library& library = rows->library();
    Workers workers;
    uint64_t count = 0;
    while (!stop.stop_requested()) {
      ASSIGN_OR_RETURN(const Chunk chunk, rows->Fetch());
      if (chunk == nullptr) break;
      count += library.chunk_size(chunk->get());
      RETURN_IF_ERROR(
          workers.Submit([&, chunk] { return Deliver(library, chunk->get(), consume); }));
    }
    RETURN_IF_ERROR(workers.Finish());
    if (stop.stop_requested()) return Cancelled();
    if (!filter.empty() || count == open_.footer.rows) return absl::OkStatus();
    return Fail(Reason::kBadInput, "it is damaged: it has {} rows, and its footer says {}", count,
                open_.footer.rows);
  }

 private:
  // Where one value of each row comes from.
  struct Origin {
    Type type;
    // Among the selected columns.
    size_t place = 0;
    // Or else a folder's value, encoded.
    std::string constant;
  };

  Origin Plan(size_t column_of_table) {
    const std::vector<Column>& columns = open_.schema.columns;
    const std::string& name = request_.layout.table().columns[column_of_table].name;
    const size_t column = std::ranges::find(columns, name, &Column::name) - columns.begin();
    if (column >= open_.stored.size()) return {.constant = files::FolderValueOf(open_.part, name)};
    const PartFile::StoredColumn& stored = open_.stored[column];
    const size_t place =
        std::ranges::find(selected_, stored.index, &PartFile::StoredColumn::index) -
        selected_.begin();
    if (place == selected_.size()) selected_.push_back(stored);
    return {columns[column].type, place};
  }

  // Lets DuckDB skip the row groups without a wanted key, and copy out no other rows. It is empty
  // unless the key begins with an integer.
  std::string FilterSql() const {
    if (only_ == nullptr || only_->empty() || only_->size() > kMaxKeysInQuery ||
        !values_.front().constant.empty())
      return "";
    const PartFile::StoredColumn& column = selected_[values_.front().place];
    if (!column.shape.is_integer) return "";
    std::set<int64_t> numbers;
    for (const std::string_view key : *only_) {
      const std::optional<int64_t> number = IntegerOf(FirstValue(key));
      if (!number) return "";
      numbers.insert(*number);
    }
    return fmt::format(" WHERE #{} IN ({})", column.index + 1, fmt::join(numbers, ", "));
  }

  absl::StatusOr<std::unique_ptr<Rows>> Select(Session& session, const std::string& path,
                                               const std::string& filter) {
    std::vector<std::string> list;
    list.reserve(selected_.size());
    for (const auto& column : selected_) list.push_back(fmt::format("#{}", column.index + 1));
    const std::string columns = list.empty() ? "1" : fmt::format("{}", fmt::join(list, ", "));
    ASSIGN_OR_RETURN(auto rows, session.Query(ScanSql(columns, path) + filter));
    for (size_t place = 0; place < selected_.size(); ++place) {
      auto& [index, shape] = selected_[place];
      const FooterColumn& column = open_.footer.columns[index];
      shape = ShapeOf(*rows, place, column);
      if (shape.IsKnown() && !column.has_twin_members) continue;
      return Fail(Reason::kIncompatible, "column {} has {}; leave it out with --exclude",
                  Quoted(column.name),
                  column.has_twin_members ? "members whose names differ only in case"
                                          : "a type that Reckon does not read");
    }
    return rows;
  }

  absl::Status Deliver(const Library& library, Handle chunk, const RowConsumer& consume) const {
    std::vector<Values> columns;
    columns.reserve(selected_.size());
    for (size_t place = 0; place < selected_.size(); ++place) {
      columns.emplace_back(library, library.chunk_vector(chunk, place), selected_[place].shape,
                           request_.layout.rules());
    }
    const auto write = [&](std::span<const Origin> origins, uint64_t row, ByteWriter& out) {
      for (const Origin& origin : origins)
        origin.constant.empty() ? columns[origin.place].Write(row, origin.type, out)
                                : out.Raw(origin.constant);
    };
    RowBatch rows;
    if (only_ == nullptr) rows.values().Room(2 * RowBatch::kFullBytes);
    ByteWriter key;
    for (uint64_t row = 0, size = library.chunk_size(chunk); row < size; ++row) {
      if (only_ != nullptr) {
        key.Clear();
        write(std::span(values_).first(request_.layout.key_width()), row, key);
        if (!only_->contains(key.view())) continue;
      }
      write(values_, row, rows.values());
      if (!verbatim_.empty()) WriteNull(rows.values());
      for (const Origin& origin : verbatim_) {
        origin.constant.empty()
            ? columns[origin.place].WriteVerbatim(row, origin.type, rows.values())
            : rows.values().Raw(origin.constant);
      }
      rows.EndRow();
    }
    return rows.size() == 0 ? absl::OkStatus() : consume(rows);
  }

  const PartFile& open_;
  const RowRequest& request_;
  const files::KeySet* only_;
  // The columns that DuckDB is asked for.
  std::vector<PartFile::StoredColumn> selected_;
  std::vector<Origin> values_;
  std::vector<Origin> verbatim_;
};

}  // namespace

absl::StatusOr<PartFile> PartFile::Open(Session& session, const Part& part) {
  PartFile open{part, Descriptor(::open(part.path.c_str(), O_RDONLY | O_CLOEXEC))};
  if (!open.file.valid()) return FailFromErrno("read it");
  ASSIGN_OR_RETURN(open.footer, Footer::Read(open.file));
  open.path = PlainPathOf(part, open.file);
  ASSIGN_OR_RETURN(const auto rows, session.Query(ScanSql("*", open.path) + " LIMIT 0"));
  if (rows->library().column_count(rows->result()) != open.footer.columns.size())
    return Fail(Reason::kBadInput, "its Parquet footer is damaged");
  std::set<std::string_view> names;
  for (size_t i = 0; i < open.footer.columns.size(); ++i) {
    const std::string& name = open.footer.columns[i].name;
    if (!names.insert(name).second)
      return Fail(Reason::kBadInput, "it has two columns named {}", Quoted(name));
    if (name.starts_with(kUnnamedIndex)) continue;
    open.stored.push_back({i, ShapeOf(*rows, i, open.footer.columns[i])});
    open.schema.columns.push_back(open.stored.back().shape.ColumnNamed(name));
  }
  files::AddFolderColumns(part, open.schema);
  return open;
}

absl::Status PartFile::Read(Session& session, const RowRequest& request, const files::KeySet* only,
                            const RowConsumer& consume, const std::stop_token& stop) const {
  return PartReader(*this, request, only).Read(session, consume, stop);
}

}  // namespace reckon::parquet
