// Package dotnettest runs the .NET workload for tests, and checks what is recorded of it.
package dotnettest
