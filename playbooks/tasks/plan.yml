---
# Each module checks its own options, so checking the roles' arguments too would only take time.
- name: Plan
  ansible.builtin.import_role: {name: plan, rolespec_validate: false}

# One of several hosts stays in the play, since the last report counts those that have left it as failed.
- name: End early if nothing differs
  when: not werkmeister_plan.steps and not ansible_play_hosts_all[1:]
  block:
    - name: Report
      ansible.builtin.import_role: {name: report, rolespec_validate: false}
      vars:
        werkmeister_report: "{{ werkmeister_plan.summary }}"

    - name: End the play
      ansible.builtin.meta: end_host
