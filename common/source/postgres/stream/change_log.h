#pragma once

#include <memory>
#include <string>

#include "common/source/change_stream.h"

namespace reckon::postgres {

// Follows a database through a logical slot. It does not connect yet.
std::unique_ptr<ChangeLog> OpenChangeLog(const std::string& url, const FollowerSettings& settings);

}  // namespace reckon::postgres
