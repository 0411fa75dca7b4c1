// Stands in for the header of the vendor's compiler, in all its releases since 6.12. It has that header's names, but
// only records what a kernel does with them: verifier/frontend/vectors/ turns the records into instructions.
#pragma once

#include <ckernel_ops.h>

#include "sfpi_constants.h"
#include "vectors/builtins.h"
#include "vectors/conditions.h"
#include "vectors/conversions.h"
#include "vectors/fields.h"
#include "vectors/operators.h"
#include "vectors/ordering.h"
#include "vectors/places.h"
#include "vectors/tables.h"
#include "vectors/types.h"

#define sfpi_inline __attribute__((always_inline)) inline
