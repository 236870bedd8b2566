#pragma once

#include "common/source/files/format.h"

namespace reckon {

// One object on each line. Its columns are of Form::kJsonMember.
extern const files::Format kJsonLinesFormat;

}  // namespace reckon
