#pragma once

#include "common/source/files/format.h"

namespace reckon {

// Delimited text, with quotes or with backslashes. It takes any content for its own.
extern const files::Format kCsvFormat;

}  // namespace reckon
