"""The front end for compute kernels: one `.cpp` file becomes the events of three threads, with their source lines."""
