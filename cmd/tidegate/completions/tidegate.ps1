# Completes tidegate in PowerShell. With no suggestion, PowerShell offers file names.
Register-ArgumentCompleter -Native -CommandName tidegate, tidegate.exe -ScriptBlock {
    param($current, $line, $cursor)
    $before = @($line.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    & $line.GetCommandName() completion suggest ":$current" @before 2>$null | ForEach-Object {
        $word, $meaning = $_ -split "`t", 2
        [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', $meaning)
    }
}
