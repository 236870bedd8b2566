// A source's layout as it travels to the daemon that repairs from it. No I/O.
#pragma once

#include "common/row/layout.h"
#include "reckon/v1/peer.pb.h"

namespace reckon::repair {

// `layout` was made from `rules`, with no other side in sight. Excluded columns are left out.
v1::StoredTable DescribeStored(const Layout& layout, const Rules& rules);

// Returns a layout that reads a stored row as the described one does. Two daemons compare only if
// their rules for `values` are the same, so those do not travel. The description is not trusted.
absl::StatusOr<Layout> LayoutOf(const v1::StoredTable& stored, const ValueRules& values);

}  // namespace reckon::repair
