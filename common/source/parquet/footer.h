// DuckDB decodes all of a Parquet file's data. But it cuts nanoseconds off most times, takes a
// decimal of more than 38 digits for a float, and renames columns that differ only in letter case.
// So Reckon reads the list of columns in the file's footer itself, and where values would be
// altered, it has DuckDB read a copy whose footer calls them plain integers or bytes.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/base/status.h"

namespace reckon::parquet {

// A file begins and ends with these bytes.
inline constexpr std::string_view kMagic = "PAR1";

// What the footer says of a column, or of a scalar within a nested one, that DuckDB may not tell.
struct Leaf {
  enum class Sort {
    kOther,
    // It has no type, since all of its values are NULL.
    kNull,
    kJson,
    kDuration,
    // The rest lose their types in the copy.
    kLocalNanos,
    kUtcNanos,
    kTimeNanos,
    kInt96,
    kWideDecimal,
  };

  Sort sort = Sort::kOther;
  // Of a wide decimal. For a duration, its unit as a power of ten of a second.
  int scale = 0;
};

struct FooterColumn {
  std::string name;
  // Depth first.
  std::vector<Leaf> leaves;
  // A struct in it has two members whose names differ at most in case. DuckDB renames one of them.
  bool has_twin_members = false;
};

// Failures do not name the file.
struct Footer {
  static absl::StatusOr<Footer> Read(const Descriptor& file);
  static absl::StatusOr<Footer> Parse(std::string_view bytes);

  // A nameless file in $TMPDIR, with the same data and with `plain_bytes` as its footer.
  absl::StatusOr<Descriptor> CopyWithPlainTypes(const Descriptor& file,
                                                const std::stop_token& stop) const;

  std::vector<FooterColumn> columns;
  uint64_t rows = 0;
  // Where it begins in the file.
  uint64_t offset = 0;
  std::string plain_bytes;
};

}  // namespace reckon::parquet
