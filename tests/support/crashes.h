#pragma once

#include "tests/support/lake.h"

namespace lakepack::test {

enum class Fault : uint8_t { kDieBefore, kDieAfter, kLoseReply };
inline constexpr std::array kDeaths = {Fault::kDieBefore, Fault::kDieAfter};

/// Counts the requests in `sent`, and strikes at one. After a death, every later one fails.
Interceptor FaultAt(int at, Fault fault, int& sent);

/// Runs `work` with a fault at one request. Returns false if it made too few requests to meet the fault.
bool RunWithFault(Lake& lake, int at, Fault fault, const std::function<void(Run&)>& work,
                  RunSettings settings = {});

}  // namespace lakepack::test
