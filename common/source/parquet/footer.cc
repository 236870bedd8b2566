#include "common/source/parquet/footer.h"

#include <absl/strings/ascii.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "common/base/bytes.h"
#include "common/base/text.h"
#include "common/row/number.h"
#include "common/source/parquet/arrow_schema.h"

namespace reckon::parquet {
namespace {

constexpr uint32_t kMaxFooterBytes = 256 << 20;
constexpr int kMaxDepth = 64;
constexpr int kMaxDuckDecimalDigits = 38;

// The types of Thrift's compact protocol. A boolean field has its value in its type.
enum Wire : uint8_t {
  kStop = 0,
  kTrue = 1,
  kFalse = 2,
  kByte = 3,
  kInt16 = 4,
  kInt32 = 5,
  kInt64 = 6,
  kDouble = 7,
  kBinary = 8,
  kList = 9,
  kStruct = 12,
};

// The numbers that parquet.thrift gives to fields and to the members of enums.
enum FileField { kSchema = 2, kRowCount = 3, kMetadata = 5 };
enum PairField { kKey = 1, kValue = 2 };
enum ElementField {
  kPhysical = 1,
  kWidth = 2,
  kName = 4,
  kChildren = 5,
  kConverted = 6,
  kScale = 7,
  kPrecision = 8,
  kLogical = 10,
};
enum LogicalField { kTime = 7, kTimestamp = 8, kUnknown = 11, kJson = 12 };
enum TimeField { kIsUtc = 1, kUnit = 2, kNanos = 3 };
enum Member { kInt96 = 3, kFixedBytes = 7, kConvertedJson = 19 };

bool SkipValue(ByteReader& in, Wire wire, int depth);

// A struct whose fields are kept as they are encoded. One that is absent reads as empty or zero.
class Record {
 public:
  struct Field {
    Wire wire = kStop;
    std::string_view bytes;
  };

  bool Read(ByteReader& in, int depth = 0) {
    int64_t id = 0;
    for (auto header = in.Fixed<uint8_t>(); header != kStop; header = in.Fixed<uint8_t>()) {
      id = header >> 4 != 0 ? id + (header >> 4) : static_cast<int16_t>(UnZigZag(in.Varint()));
      const auto wire = static_cast<Wire>(header & 0xF);
      const std::string_view start = in.rest();
      if (wire != kTrue && wire != kFalse && !SkipValue(in, wire, depth)) return false;
      fields_[id] = {wire, start.substr(0, start.size() - in.rest().size())};
    }
    return in.ok();
  }

  void Write(ByteWriter& out) const {
    for (const auto& [id, field] : fields_) {
      out.Fixed(field.wire);
      out.Varint(ZigZag(id));
      out.Raw(field.bytes);
    }
    out.Fixed(kStop);
  }

  Field Get(int id) const { return Has(id) ? fields_.at(id) : Field(); }
  bool Has(int id) const { return fields_.contains(id); }
  int64_t Number(int id) const { return UnZigZag(ByteReader(Get(id).bytes).Varint()); }
  Record Inner(int id) const {
    ByteReader in(Get(id).bytes);
    Record inner;
    return inner.Read(in) ? inner : Record();
  }

  // The bytes must outlive the record.
  void Set(int id, Field field) { fields_[id] = field; }
  void Erase(int id) { fields_.erase(id); }

 private:
  std::map<int64_t, Field> fields_;
};

// Returns how many items follow, and their type.
std::pair<uint64_t, Wire> ReadListHeader(ByteReader& in) {
  const auto header = in.Fixed<uint8_t>();
  return {header >> 4 == 0xF ? in.Varint() : header >> 4, static_cast<Wire>(header & 0xF)};
}

bool SkipValue(ByteReader& in, Wire wire, int depth) {
  if (depth > kMaxDepth) return false;
  if (wire == kStruct) return Record().Read(in, depth + 1);
  if (wire == kList) {
    const auto [count, item] = ReadListHeader(in);
    for (uint64_t i = 0; i < count; ++i) {
      if (!SkipValue(in, item, depth + 1)) return false;
    }
  } else if (wire >= kTrue && wire <= kByte) {
    in.Raw(1);
  } else if (wire >= kInt16 && wire <= kInt64) {
    in.Varint();
  } else if (wire == kDouble || wire == kBinary) {
    in.Raw(wire == kDouble ? sizeof(double) : in.Varint());
  } else {
    return false;
  }
  return in.ok();
}

Leaf LeafOf(const Record& element) {
  using enum Leaf::Sort;
  if (element.Number(kPhysical) == Member::kInt96) return {Leaf::Sort::kInt96};
  const Record logical = element.Inner(kLogical);
  if (logical.Has(kUnknown)) return {kNull};
  if (logical.Has(LogicalField::kJson) || element.Number(kConverted) == kConvertedJson)
    return {Leaf::Sort::kJson};
  if (logical.Inner(kTime).Inner(kUnit).Has(kNanos)) return {kTimeNanos};
  if (const Record timestamp = logical.Inner(kTimestamp); timestamp.Inner(kUnit).Has(kNanos))
    return {timestamp.Get(kIsUtc).wire == kTrue ? kUtcNanos : kLocalNanos};
  if (element.Number(kPrecision) <= kMaxDuckDecimalDigits) return {};
  return {kWideDecimal,
          static_cast<int>(std::clamp(element.Number(kScale), -kMaxExponent, kMaxExponent))};
}

void MakePlain(Leaf::Sort sort, Record& element) {
  if (sort < Leaf::Sort::kLocalNanos) return;
  for (const int id : {kConverted, kScale, kPrecision, kLogical}) element.Erase(id);
  if (sort != Leaf::Sort::kInt96) return;
  // As zigzag varints.
  static constexpr char kType = 2 * kFixedBytes;
  static constexpr char kTwelve = 2 * 12;
  element.Set(kPhysical, {kInt32, {&kType, 1}});
  element.Set(kWidth, {kInt32, {&kTwelve, 1}});
}

// A nested column, or a nested part of one.
struct Group {
  int64_t awaited = 0;
  // Of its members so far, in lower case.
  std::set<std::string> names;
};

// Reads the flattened tree of columns, and writes it again with plain types.
std::optional<std::vector<FooterColumn>> ReadSchema(std::string_view list, ByteWriter& plain) {
  ByteReader in(list);
  const auto [count, item] = ReadListHeader(in);
  if (item != kStruct) return std::nullopt;
  plain.Raw(list.substr(0, list.size() - in.rest().size()));
  std::vector<FooterColumn> columns;
  // Those of the latest column that await more members, from the outermost.
  std::vector<Group> groups;
  for (uint64_t i = 0; i < count; ++i) {
    Record element;
    if (!element.Read(in)) return std::nullopt;
    const int64_t children = element.Number(kChildren);
    if (children < 0 || std::cmp_greater_equal(children, count - i)) return std::nullopt;
    // The first is the root.
    if (i > 0) {
      const std::string name(ByteReader(element.Get(kName).bytes).Sized());
      if (groups.empty()) {
        columns.push_back({name});
      } else {
        if (!groups.back().names.insert(absl::AsciiStrToLower(name)).second)
          columns.back().has_twin_members = true;
        if (--groups.back().awaited == 0) groups.pop_back();
      }
      if (children > 0) groups.push_back({children});
      if (children == 0)
        MakePlain(columns.back().leaves.emplace_back(LeafOf(element)).sort, element);
    }
    element.Write(plain);
  }
  if (!groups.empty()) return std::nullopt;
  return columns;
}

std::string_view ArrowSchemaOf(const Record& file) {
  ByteReader in(file.Get(kMetadata).bytes);
  for (uint64_t left = ReadListHeader(in).first; left > 0; --left) {
    Record pair;
    if (!pair.Read(in)) break;
    if (ByteReader(pair.Get(kKey).bytes).Sized() == kArrowSchemaKey)
      return ByteReader(pair.Get(kValue).bytes).Sized();
  }
  return {};
}

// A schema with another number of scalars was copied from some other file, and says nothing here.
void MarkDurations(std::string_view arrow_schema, std::vector<FooterColumn>& columns) {
  const std::vector<std::optional<int>> units = DurationUnitsIn(arrow_schema);
  std::vector<Leaf*> leaves;
  for (FooterColumn& column : columns) {
    for (Leaf& leaf : column.leaves) leaves.push_back(&leaf);
  }
  if (leaves.size() != units.size()) return;
  for (size_t i = 0; i < units.size(); ++i) {
    if (units[i] && leaves[i]->sort == Leaf::Sort::kOther)
      *leaves[i] = {Leaf::Sort::kDuration, *units[i]};
  }
}

}  // namespace

absl::StatusOr<Footer> Footer::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  Record file;
  ByteWriter schema;
  const bool has_schema = file.Read(in) && file.Get(kSchema).wire == kList;
  auto columns = has_schema ? ReadSchema(file.Get(kSchema).bytes, schema) : std::nullopt;
  if (!columns || columns->empty()) return Fail(Reason::kBadInput, "its Parquet footer is damaged");
  MarkDurations(ArrowSchemaOf(file), *columns);
  file.Set(kSchema, {kList, schema.view()});
  ByteWriter plain;
  file.Write(plain);
  return Footer{.columns = *std::move(columns),
                .rows = static_cast<uint64_t>(file.Number(kRowCount)),
                .plain_bytes = std::string(plain.view())};
}

absl::StatusOr<Footer> Footer::Read(const Descriptor& file) {
  constexpr size_t kTailBytes = sizeof(uint32_t) + kMagic.size();
  const uint64_t size = SizeOf(file);
  const std::string tail = size > kTailBytes ? ReadAt(file, size - kTailBytes, kTailBytes) : "";
  if (tail.ends_with("PARE")) return Fail(Reason::kBadInput, "it is encrypted");
  if (size > 0 && ReadAt(file, 0, kMagic.size()) != kMagic)
    return Fail(Reason::kBadInput, "it is no Parquet file; if it is an archive of one, unpack it");
  const auto length = ByteReader(tail).Fixed<uint32_t>();
  if (!tail.ends_with(kMagic) || length > size - kTailBytes)
    return Fail(Reason::kBadInput, "it is cut off, or still being written: it has no footer");
  if (length > kMaxFooterBytes)
    return Fail(Reason::kLimitExceeded, "its footer takes more than 256 MiB");
  const uint64_t start = size - kTailBytes - length;
  ASSIGN_OR_RETURN(Footer footer, Parse(ReadAt(file, start, length)));
  footer.offset = start;
  return footer;
}

absl::StatusOr<Descriptor> Footer::CopyWithPlainTypes(const Descriptor& file,
                                                      const std::stop_token& stop) const {
  constexpr uint64_t kStepBytes = 16 << 20;
  const std::string what = "its copy in " + Inert(ScratchFolder().string());
  ASSIGN_OR_RETURN(Descriptor copy, CreateTemporaryFile(ScratchFolder()));
  for (off_t done = 0; std::cmp_less(done, offset);) {
    if (stop.stop_requested()) return Cancelled();
    if (sendfile(copy.get(), file.get(), &done, std::min(offset - done, kStepBytes)) <= 0)
      return FailFromErrno("write " + what);
  }
  ByteWriter end;
  end.Raw(plain_bytes);
  end.Fixed(static_cast<uint32_t>(plain_bytes.size()));
  end.Raw(kMagic);
  RETURN_IF_ERROR(WriteAll(copy, end.view(), what));
  return copy;
}

}  // namespace reckon::parquet
