// Our prelude includes this for the other chips. Quasar has no such header.
#pragma once
