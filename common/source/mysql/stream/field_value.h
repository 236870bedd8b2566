// Turns a column's bytes in the binary log into the value that a scan would give. No I/O.
#pragma once

#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/source/mysql/stream/row_image.h"

namespace reckon::mysql {

struct LoggedColumn {
  enum class Meaning {
    // Its values can only be stepped over, such as MySQL's JSON.
    kOpaque,
    kSigned,
    kUnsigned,
    kYear,
    kBits,
    kDecimal,
    kFloat,
    kDate,
    kTime,
    kDatetime,
    kTimestamp,
    kBytes,
    kUtf8,
    // Text in a character set that has one byte for each character.
    kSingleByteText,
    kEnum,
    kSet,
    // MariaDB's.
    kUuid,
  };

  std::string name;
  // As the server prints it, with the character set.
  std::string declared_type;
  Meaning meaning = Meaning::kOpaque;
  // In UTF-8: the members of an ENUM or SET, or the character of each byte of single-byte text. A
  // byte that does not come back from Unicode has an empty one.
  std::vector<std::string> labels;
};

// Returns false, and writes nothing, if the field is absent, is not of the column's type, or cannot
// be read with certainty.
bool WriteField(const LoggedColumn& column, const Field& field, ByteWriter& out);

}  // namespace reckon::mysql
