#pragma once

#include <nanobind/nanobind.h>

#include <future>
#include <stop_token>

namespace lakepack::python {

/// Runs `work(stop_token)` on another thread, with the GIL released. If a signal's handler raises meanwhile,
/// as Ctrl-C's does, it asks the work to stop, waits for that, and throws what was raised. The caller holds
/// the GIL.
auto RunInterruptibly(auto work) {
  std::stop_source stop;
  auto result = std::async(std::launch::async, [&] { return work(stop.get_token()); });
  const auto is_done = [&] {
    const nanobind::gil_scoped_release released;
    return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    stop.request_stop();
    {
      const nanobind::gil_scoped_release released;
      result.wait();
    }
    throw nanobind::python_error();
  }
  return result.get();
}

}  // namespace lakepack::python
