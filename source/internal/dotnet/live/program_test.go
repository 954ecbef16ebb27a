package live

import "testing"

func TestPrograms(t *testing.T) {
	for line, want := range map[string]program{
		`/app/Server --port 80`:                       {"Server", false},
		`dotnet bin/My.Server.dll run`:                {"My.Server", false},
		`dotnet --roll-forward Major Server.dll`:      {"Server", false},
		`/home/me/sdk/tools/Server`:                   {"Server", false},
		`dotnet run --project Server.dll`:             {"dotnet", true},
		`dotnet test bin/Tests.dll`:                   {"dotnet", true},
		`dotnet --info`:                               {"dotnet", true},
		`dotnet /d/sdk/10.0.401/MSBuild.dll /nologo`:  {"MSBuild", true},
		`/d/sdk/10.0.401/Roslyn/bincore/VBCSCompiler`: {"VBCSCompiler", true},
		`dotnet exec /packages/compilers/csc.dll`:     {"csc", true},

		`dotnet /d/sdk/9.0.1-rc.1/DotnetTools/dotnet-watch.dll`:                      {"dotnet-watch", true},
		`dotnet exec --runtimeconfig T.json --depsfile T.deps.json bin/testhost.dll`: {"testhost", false},
		`dotnet exec /d/sdk/10.0.401/testhost.dll`:                                   {"testhost", false},
		`"C:\Program Files\dotnet\dotnet.exe" "C:\My App\Server.dll"`:                {"Server", false},
	} {
		if got := programOf(splitCommandLine(line)); got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestChoosingByName(t *testing.T) {
	server, compiler := program{"My.Server", false}, program{"csc", true}
	if !server.answersTo("") || !server.answersTo("my.server") || !server.answersTo("bin/My.Server.dll") || server.answersTo("Server") {
		t.Error("a program answers to the wrong names")
	}
	if compiler.answersTo("") || !compiler.answersTo("csc") {
		t.Error("the SDK's programs are chosen only by name")
	}
}
