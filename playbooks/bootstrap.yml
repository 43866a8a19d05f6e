---
- name: Take an account from bare to working
  hosts: "{{ groups['werkmeister'] | default('localhost', true) }}"
  gather_facts: false
  vars:
    werkmeister_undo: "{{ undo | default(false) }}"
    __werkmeister_is_bootstrap: true
  tasks:
    - name: Set the account up, or undo that
      ansible.builtin.include_role: {name: "{{ item }}"}
      loop:
        - packages
        - settings
        - shell
        - programs
        - repos
        - registry
        - autostart
      when: item in ['shell', 'programs', 'autostart'] or not werkmeister_undo | bool

    - name: Report
      ansible.builtin.import_role: {name: report}
      vars:
        werkmeister_report: "{{ werkmeister_settings.summary | default([]) + werkmeister_registry.summary | default([])
          + werkmeister_autostart.summary | default([]) + werkmeister_shell.summary }}"
